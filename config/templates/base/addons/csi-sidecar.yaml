volumeMounts:
  - {name: socket, mountPath: /csi}
args:
  - --csi-address=/csi/csi.sock
  - --timeout=300s
  - --leader-election
  - --leader-election-lease-duration=120s
  - --leader-election-renew-deadline=60s
  - --leader-election-retry-period=30s
