# Two images: `api` has no model library; `worker` runs any pool, on a CPU or a GPU.
FROM python:3.12-slim AS base
ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 \
    THALI_HOME=/tmp/thali THALI_CACHE=/cache/thali HF_HOME=/cache/huggingface
RUN useradd --uid 10001 --create-home thali && install -d -o thali /cache
COPY requirements.lock /
ENTRYPOINT ["thali"]

FROM base AS api
RUN --mount=target=/source pip install --constraint /requirements.lock '/source[server,s3]'
USER 10001
EXPOSE 8000
CMD ["api", "--host", "0.0.0.0"]

FROM base AS worker
# PyPI's torch brings CUDA with it. A layer of its own, as it is large and seldom changes.
RUN pip install --constraint /requirements.lock torch torchvision
RUN --mount=target=/source pip install --constraint /requirements.lock '/source[all]'
USER 10001
