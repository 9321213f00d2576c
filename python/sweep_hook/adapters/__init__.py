"""The Python side of src/python/: functions, Optuna scripts and Hydra multiruns as sweeps. It needs Python 3.9."""
