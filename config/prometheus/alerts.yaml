apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: capv-controller-manager
spec:
  groups:
    - name: capv-rs
      rules:
        - alert: CapvNoLeader
          expr: >-
            absent(leader_election_master_status{job="capv-rs"} == 1)
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: No manager holds the lease, so no machine is created or deleted.
        - alert: CapvCacheNotSynced
          expr: >-
            capv_cache_synced{job="capv-rs"} == 0
          for: 10m
          labels:
            severity: critical
          annotations:
            summary: The watch {{ $labels.watch }} has not synced. Check RBAC and the conversion webhook.
        - alert: CapvReconcilePanicked
          expr: >-
            increase(controller_runtime_reconcile_panics_total{job="capv-rs"}[15m]) > 0
          for: 0m
          labels:
            severity: warning
          annotations:
            summary: A reconciler panicked. The log names the object.
        - alert: CapvReconcileErrors
          expr: >-
            sum by (controller) (rate(controller_runtime_reconcile_errors_total{job="capv-rs"}[15m]))
            / sum by (controller) (rate(controller_runtime_reconcile_total{job="capv-rs"}[15m])) > 0.5
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: Most passes of {{ $labels.controller }} fail. The conditions of its objects say why.
        - alert: CapvQueueBacklog
          expr: >-
            min_over_time(workqueue_depth{job="capv-rs"}[15m]) > 50
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: The queue {{ $labels.name }} does not drain.
        - alert: CapvKubernetesRequestsFailing
          expr: >-
            sum(rate(rest_client_requests_total{job="capv-rs", code!~"[23]..|404|409|410"}[10m]))
            / sum(rate(rest_client_requests_total{job="capv-rs"}[10m])) > 0.2
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: Requests to the Kubernetes API fail or are refused.
        - alert: CapvVCenterCallsFailing
          expr: >-
            sum by (server) (rate(capv_vcenter_calls_total{job="capv-rs", result!="success"}[15m]))
            / sum by (server) (rate(capv_vcenter_calls_total{job="capv-rs"}[15m])) > 0.5
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: Most calls to the vCenter {{ $labels.server }} fail.
        - alert: CapvProvisioningSlow
          expr: >-
            histogram_quantile(0.5, sum by (le) (increase(capv_provisioning_seconds_bucket{job="capv-rs"}[1h]))) > 600
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: Half of the recent machines took over ten minutes to provision.
        - alert: CapvRepeatedRepairs
          expr: >-
            sum by (kind, what) (increase(capv_repairs_total{job="capv-rs"}[10m])) > 0
          for: 1h
          labels:
            severity: warning
          annotations:
            summary: Something keeps removing a {{ $labels.what }} from {{ $labels.kind }} objects.
        - alert: CapvVMsHeld
          expr: >-
            capv_held_vms{job="capv-rs"} > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: Deletion of {{ $value }} VMs is held. Their VSphereVMs say how to recover.
        - alert: CapvUnknownVMs
          expr: >-
            capv_unknown_vms{job="capv-rs"} > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: >-
              {{ $value }} VMs have no object. The condition VirtualMachinesAccountedFor of their VSphereCluster names them.
        - alert: CapvMachinesStuck
          expr: >-
            sum by (namespace, cluster) (capv_machines{job="capv-rs", reason!~"Provisioned|PowerHeld|DeletionHeld"}) > 0
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: >-
              {{ $value }} machines of {{ $labels.namespace }}/{{ $labels.cluster }} have no running VM, or are not deleted.
        - alert: CapvNodesMissing
          expr: >-
            sum by (namespace, cluster) (capv_machines_without_node{job="capv-rs"}) > 0
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: >-
              {{ $value }} VMs of {{ $labels.namespace }}/{{ $labels.cluster }} run, and no Node of theirs is known.
        - alert: CapvClusterNotReady
          expr: >-
            sum by (namespace, cluster) (capv_clusters{job="capv-rs", reason!="Ready"}) > 0
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: >-
              The VSphereCluster of {{ $labels.namespace }}/{{ $labels.cluster }} is not Ready.
        - alert: CapvPasswordRejected
          expr: >-
            sum by (server) (increase(capv_vcenter_calls_total{job="capv-rs", result="login_rejected"}[10m])) > 0
          for: 0m
          labels:
            severity: warning
          annotations:
            summary: >-
              The vCenter {{ $labels.server }} rejects a password. The condition VCenterAvailable names its Secret.
        - alert: CapvVCenterCertificateExpiring
          expr: >-
            min by (server) (capv_vcenter_certificate_expiry_timestamp_seconds{job="capv-rs"}) - time() < 21 * 86400
            and sum by (server) (increase(capv_vcenter_calls_total{job="capv-rs"}[6h])) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: >-
              The certificate of the vCenter {{ $labels.server }} expires within three weeks. A new one needs new thumbprints.
