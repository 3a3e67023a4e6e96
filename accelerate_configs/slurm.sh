#!/usr/bin/env bash
# From the checkout: sbatch accelerate_configs/slurm.sh --recipe paper --data DATA.toml
# A requeued job goes on from its last checkpoint.
#SBATCH --job-name=hfmt
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=16
#SBATCH --requeue
set -euo pipefail

first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
# Single quotes, since each node must read its own SLURM_NODEID.
# Slurm 22.05 to 23.11 does not pass the job's --cpus-per-task on to srun.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" bash -c 'accelerate launch --machine_rank "$SLURM_NODEID" "$@"' launch \
    --config_file accelerate_configs/multi_node.yaml \
    --num_machines "$SLURM_NNODES" \
    --num_processes $((SLURM_NNODES * SLURM_GPUS_ON_NODE)) \
    --main_process_ip "$first_node" \
    recipes/train.py "$@"
