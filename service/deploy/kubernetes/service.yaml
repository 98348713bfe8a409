apiVersion: v1
kind: Service
metadata:
  name: dtserve
spec:
  selector:
    app.kubernetes.io/name: dtserve
  ports:
    - name: http
      port: 80
      targetPort: http
