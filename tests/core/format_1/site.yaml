keep: 36000d
hosts:
  n[1-2]: {slots: 2, local: true, dpus: [{memory: 64M}]}
