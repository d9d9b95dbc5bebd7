apiVersion: apps/v1
kind: Deployment
metadata:
  name: capv-controller-manager
  namespace: capv-system
  labels:
    control-plane: controller-manager
spec:
  replicas: 1
  selector:
    matchLabels:
      control-plane: controller-manager
  template:
    metadata:
      labels:
        control-plane: controller-manager
    spec:
      serviceAccountName: capv-manager
      containers:
        - name: manager
          # hack/release.sh puts the published image here.
          image: localhost/capv-rs:dev
          imagePullPolicy: IfNotPresent
          command: [/manager]
          args:
            - --leader-elect
            - --diagnostics-address=${CAPI_DIAGNOSTICS_ADDRESS:=:8443}
            - --insecure-diagnostics=${CAPI_INSECURE_DIAGNOSTICS:=false}
            - --feature-gates=NodeAntiAffinity=${EXP_NODE_ANTI_AFFINITY:=false}
            - --require-verified-tls=${VSPHERE_REQUIRE_VERIFIED_TLS:=true}
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          ports:
            - name: webhook-server
              containerPort: 9443
            - name: healthz
              containerPort: 9440
            - name: metrics
              containerPort: 8443
          readinessProbe:
            httpGet:
              path: /readyz
              port: healthz
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet:
              path: /healthz
              port: healthz
            timeoutSeconds: 5
            failureThreshold: 6
          # From docs/performance.md. No CPU limit: throttling would delay the webhooks and the Lease.
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: cert
              mountPath: /tmp/k8s-webhook-server/serving-certs
              readOnly: true
            - name: manager-bootstrap-credentials
              mountPath: /etc/capv
              readOnly: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 30
      tolerations:
        - key: node-role.kubernetes.io/control-plane
          effect: NoSchedule
      volumes:
        - name: cert
          secret:
            secretName: capv-webhook-service-cert
        - name: manager-bootstrap-credentials
          secret:
            secretName: capv-manager-bootstrap-credentials
