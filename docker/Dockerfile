# The two must have the same Python. Only the first needs to reach PyPI and conda-forge.
ARG BUILD_IMAGE=python:3.11-slim
ARG BASE_IMAGE=python:3.11-slim
# What the kernels are compiled for, so that they serve every host. x86-64-v3 needs AVX2.
ARG CPU=x86-64-v3

FROM ${BUILD_IMAGE} AS build
ARG CPU
ENV PATH=/opt/storywire/venv/bin:$PATH STORYWIRE_CACHE=/opt/storywire/cache \
    NUMBA_CACHE_DIR=/opt/storywire/kernels NUMBA_CPU_NAME=${CPU} NUMBA_CPU_FEATURES=""
COPY pyproject.toml README.md /source/
COPY storywire /source/storywire
RUN python3 -m venv /opt/storywire/venv \
 && pip install --quiet --no-cache-dir '/source[s3]' \
 && pip uninstall --quiet --yes pip
COPY docker/warm_up.py /
RUN python /warm_up.py

FROM ${BASE_IMAGE}
ARG CPU
ENV PATH=/opt/storywire/venv/bin:$PATH STORYWIRE_CACHE=/opt/storywire/cache \
    NUMBA_CACHE_DIR=/opt/storywire/kernels NUMBA_CPU_NAME=${CPU} NUMBA_CPU_FEATURES="" \
    STORYWIRE_STATE=/var/lib/storywire STORYWIRE_LOG_FORMAT=json \
    STORYWIRE_METRICS_HOST=0.0.0.0 STORYWIRE_METRICS_PORT=9464
RUN useradd --uid 10001 --create-home storywire \
 && install --directory --owner storywire /var/lib/storywire
COPY --from=build /opt/storywire/venv /opt/storywire/venv
# numba reads only from a cache that it could write to, and other pipelines may be fetched.
COPY --from=build --chown=10001 /opt/storywire/kernels /opt/storywire/kernels
COPY --from=build --chown=10001 /opt/storywire/cache /opt/storywire/cache
USER 10001
WORKDIR /var/lib/storywire
HEALTHCHECK --interval=5s --start-period=5m --retries=6 CMD ["python", "-c", \
    "import os, urllib.request as u; u.urlopen('http://127.0.0.1:%s/readyz' % os.environ['STORYWIRE_METRICS_PORT'])"]
ENTRYPOINT ["storywire"]
CMD ["run"]
