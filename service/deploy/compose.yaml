# Three replicas on one S3 store, behind nginx on 127.0.0.1:8000. See docs/replicas.md.
name: dtserve

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  dtserve:
    <<: *confined
    image: dtserve
    build: ../..
    deploy:
      replicas: 3
    stop_grace_period: 40s # to drain, and then to finish the requests in flight
    environment:
      DTSERVE_STORE: ${DTSERVE_STORE:?Set it to s3://BUCKET/PREFIX}
      DTSERVE_WORKERS: ${DTSERVE_WORKERS:-1}
      DTSERVE_DRAIN_SECONDS: "5"
      # These are passed on if they are set.
      DTSERVE_API_TOKEN:
      DTSERVE_ADMIN_TOKEN:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_SESSION_TOKEN:
      AWS_REGION:
      AWS_ENDPOINT_URL:

  nginx:
    <<: *confined
    image: nginx:1.28-alpine # `resolve` needs 1.27.3 or later
    user: nginx
    entrypoint: [nginx, -p, /tmp, -e, stderr, -c, /etc/nginx/nginx.conf]
    tmpfs: [/tmp]
    volumes: ["./nginx.conf:/etc/nginx/nginx.conf:ro"]
    ports: ["127.0.0.1:8000:8080"]
    depends_on: [dtserve]
