# One process a GPU. Change their number with --num_processes.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
mixed_precision: "no"
num_processes: 2
num_machines: 1
