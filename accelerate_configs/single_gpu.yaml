# hfmt chooses bfloat16 itself, so mixed_precision stays off.
compute_environment: LOCAL_MACHINE
distributed_type: "NO"
mixed_precision: "no"
num_processes: 1
