apiVersion: v1
kind: Service
metadata:
  name: capv-webhook-service
  namespace: capv-system
spec:
  selector:
    control-plane: controller-manager
  ports:
    - port: 443
      targetPort: webhook-server
