# Two processes on a machine with no GPU. MULTI_GPU is what makes accelerate start them; they then use gloo.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_processes: 2
num_machines: 1
main_process_ip: 127.0.0.1
