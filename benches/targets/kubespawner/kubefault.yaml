sandbox: true
searches:
  start:
    command: [python, hub.py, start]
  stop:
    setup: python hub.py start
    command: [python, hub.py, stop]
