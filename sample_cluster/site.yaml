name: sample
keep: 1h
dpumanager: {jobs: 3, slice_ms: 4000}
hosts:
  hu01: {slots: 4, properties: [quad, myri], local: true, dpus: [{memory: 64M}]}
  tn[01-03]: {slots: 2, properties: [dual], local: true}
  ty[01-04]: {slots: 1, properties: [single], local: true}
