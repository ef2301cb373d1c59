#!/bin/bash
# Runs the driver itself as a job, for sites that end long processes on login nodes.
# With shoalmap on PATH:  sbatch driver.sbatch slurm-study.yaml
#SBATCH --job-name=shoalmap-driver
#SBATCH --cpus-per-task=1
#SBATCH --mem=4G
#SBATCH --time=24:00:00
#SBATCH --output=shoalmap-driver-%j.log
# An hour before the end, act as a first Ctrl-C: start nothing new, and let running simulations finish.
# Make this longer than one simulation. Submitting the script again resumes the study.
#SBATCH --signal=B:INT@3600

exec shoalmap run "$@"
