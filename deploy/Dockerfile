# From the repository's root:
#   docker build -f deploy/Dockerfile --target cpu -t facesift:cpu .
#   docker build -f deploy/Dockerfile --target gpu -t facesift:gpu .

FROM python:3.14-slim AS base

FROM base AS source
RUN pip install --no-cache-dir uv && uv venv /opt/facesift
ENV VIRTUAL_ENV=/opt/facesift UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY schemas schemas
# The default weights are package data in this folder.
COPY models models
COPY worker worker
COPY training training

FROM source AS install-cpu
RUN --mount=type=cache,target=/root/.cache/uv \
    uv pip install --constraints constraints.txt --torch-backend cpu .

# The wheels bring CUDA and TensorRT; the host brings the driver.
FROM source AS install-gpu
RUN --mount=type=cache,target=/root/.cache/uv \
    uv pip install --constraints constraints.txt '.[tensorrt]'

FROM base AS worker
RUN useradd --uid 10001 --user-group --create-home --home-dir /var/cache/facesift facesift
ENV PATH=/opt/facesift/bin:$PATH \
    FACESIFT_CACHE_DIR=/var/cache/facesift \
    FACESIFT_HTTP_HOST=0.0.0.0 \
    FACESIFT_HTTP_PORT=9464
USER 10001:10001
EXPOSE 9464
HEALTHCHECK --start-period=10m CMD ["python", "-c", \
    "import http.client as h; c = h.HTTPConnection('127.0.0.1', 9464); c.request('GET', '/readyz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["facesift"]
CMD ["worker"]

FROM worker AS gpu
# `video` mounts NVDEC. Naming the runtime makes a missing GPU an error, not a slow worker.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility,video FACESIFT_RUNTIME=tensorrt
COPY --from=install-gpu /opt/facesift /opt/facesift

FROM worker AS cpu
COPY --from=install-cpu /opt/facesift /opt/facesift
