credentials:
  aws: Canary-in-a-file-of-values
