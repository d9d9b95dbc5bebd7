# Cluster API retries deleting the Node without limit, so that none is left behind.
deletion:
  nodeDeletionTimeoutSeconds: 0
