# Targets: api, worker-cpu and worker-cuda. The lock only pins versions here, so no image gets its test tools.
FROM python:3.14-slim AS base

FROM base AS tools
ENV UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 VIRTUAL_ENV=/opt/care
RUN pip install --no-cache-dir uv && uv venv /opt/care
WORKDIR /source
COPY pyproject.toml requirements.lock ./

FROM tools AS wheel
COPY . .
RUN uv build --wheel --out-dir /wheel

FROM tools AS api-packages
ARG WORKER_ONLY="torch torchvision open-clip-torch timm onnx onnxscript huggingface-hub"
RUN printf '%s\n' $WORKER_ONLY > worker-only.txt \
    && uv pip install --requirements pyproject.toml --constraints requirements.lock --excludes worker-only.txt
RUN --mount=from=wheel,source=/wheel,target=/wheel uv pip install --no-deps /wheel/*.whl

FROM tools AS cpu-packages
RUN uv pip install --requirements pyproject.toml --constraints requirements.lock --torch-backend cpu
RUN --mount=from=wheel,source=/wheel,target=/wheel uv pip install --no-deps /wheel/*.whl

# Torch's usual wheel brings CUDA's libraries with it, so only the driver comes from the host.
FROM tools AS cuda-packages
RUN uv pip install --requirements pyproject.toml --constraints requirements.lock
RUN --mount=from=wheel,source=/wheel,target=/wheel uv pip install --no-deps /wheel/*.whl

FROM base AS runtime
RUN useradd --uid 10001 --create-home care && install --directory --owner care --group care /data /models
ENV PATH=/opt/care/bin:$PATH CARE_DATA_DIR=/data HF_HOME=/models
USER 10001
WORKDIR /home/care

FROM runtime AS worker-cuda
COPY --from=cuda-packages /opt/care /opt/care
ENV CARE_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility
CMD ["care", "worker"]

FROM runtime AS worker-cpu
COPY --from=cpu-packages /opt/care /opt/care
CMD ["care", "worker"]

FROM runtime AS api
COPY --from=api-packages /opt/care /opt/care
EXPOSE 8000
CMD ["care", "serve", "--no-worker", "--host", "0.0.0.0"]
