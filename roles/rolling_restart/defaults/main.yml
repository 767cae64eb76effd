---
rolling_restart_enabled: true
rolling_restart_force: false
rolling_restart_workers: false
rolling_restart_batch: 5
rolling_restart_timeout: 120
