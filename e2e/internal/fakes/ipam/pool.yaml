apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pools.ipam.example.com
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move-hierarchy: ""
spec:
  group: ipam.example.com
  scope: Namespaced
  names: {kind: Pool, plural: pools}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [prefix]
              properties:
                addresses:
                  description: The addresses to hand out, lowest first.
                  type: array
                  items: {type: string}
                prefix: {type: integer}
                gateway: {type: string}
