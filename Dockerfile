FROM python:3.12-slim

WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY src src
RUN pip install --no-cache-dir '.[serve,postgres]' \
    && useradd --uid 1000 --create-home lreap \
    && install -d -o lreap /data

USER lreap
WORKDIR /data
# Compiled kernels stay beside the model, so that only the first start waits for them.
ENV NUMBA_CACHE_DIR=/data/.kernels
EXPOSE 8000
HEALTHCHECK --start-period=3m \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/ready')"]
ENTRYPOINT ["lreap"]
CMD ["serve", "model.lreap", "--host", "0.0.0.0"]
