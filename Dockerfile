FROM python:3.11-slim AS build
ARG EXTRAS=postgres
COPY . /source
RUN python -m venv /opt/driftline \
    && /opt/driftline/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[${EXTRAS}]"

FROM python:3.11-slim
# numba's cache is kept for one CPU model. Generic code runs on all, and gives the same answers on each.
ENV PATH=/opt/driftline/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/driftline \
    NUMBA_CPU_NAME=generic \
    DRIFTLINE_HOST=0.0.0.0 \
    DRIFTLINE_PORT=8000
RUN useradd --uid 10001 --home-dir /data driftline \
    && install --directory --owner driftline --mode 700 /data /var/cache/driftline
COPY --from=build /opt/driftline /opt/driftline
USER 10001
WORKDIR /data
RUN python -c "from driftline.service.engine.warm_up import warm_up; warm_up()"
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=10s --start-period=120s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['DRIFTLINE_PORT'])); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["driftline", "serve"]
