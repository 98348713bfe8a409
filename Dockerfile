ARG BASE_IMAGE=python:3.12-slim

FROM ${BASE_IMAGE} AS build
ENV PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1
WORKDIR /src

# The dependencies come first, so that a change to the source reuses their layer.
COPY constraints.txt ./
COPY service/requirements.txt service/
RUN python -m venv --without-pip /opt/venv \
    && python -m pip --python /opt/venv/bin/python install --requirement service/requirements.txt

COPY pyproject.toml README.md ./
COPY dtcore dtcore
COPY service/dtserve service/dtserve
RUN python -m pip --python /opt/venv/bin/python install --no-deps .


FROM ${BASE_IMAGE}
COPY --from=build /opt/venv /opt/venv
COPY --chown=10001:10001 models /models
ENV PATH=/opt/venv/bin:$PATH \
    DTSERVE_STORE=/models \
    DTSERVE_HOST=0.0.0.0 \
    DTSERVE_PORT=8000

# This fails the build if a dependency is missing. It also leaves bytecode for the standard
# library, which the base image omits and the service's user could not write.
RUN python -c "import dtcore.store.s3, dtserve.server.launcher" \
    && dtcore versions \
    && useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin dtserve

USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=3s --start-period=5s CMD ["python", "-c", "\
import http.client, os, sys; \
port = os.environ['DTSERVE_PORT']; \
service = http.client.HTTPConnection('127.0.0.1', int(port) if port.isdigit() else 8000); \
service.request('GET', '/health/ready'); \
sys.exit(service.getresponse().status != 200)"]
CMD ["dtserve"]
