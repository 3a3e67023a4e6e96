# Two processes on a machine with no GPU. MULTI_GPU is what makes accelerate start them; they then use gloo.
# On a machine that has a GPU, set ACCELERATE_USE_CPU=1 as well.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_processes: 2
num_machines: 1
main_process_ip: 127.0.0.1
