# Set the image and the store here, then: kubectl apply --kustomize . See docs/replicas.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - autoscaler.yaml
  - disruption-budget.yaml
images:
  - name: dtserve
    newName: registry.example.com/dtserve
    newTag: 0.1.0
configMapGenerator: # a change of these rolls the pods
  - name: dtserve
    literals:
      - DTSERVE_STORE=s3://BUCKET/PREFIX
      - AWS_REGION=us-east-1
