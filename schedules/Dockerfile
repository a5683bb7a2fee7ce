# From the project's root: docker build -f schedules/Dockerfile -t gpuhunt-catalog .
FROM python:3.11-slim-bookworm
WORKDIR /app
COPY pyproject.toml README.md constraints.txt ./
COPY gpuhunt_catalog gpuhunt_catalog
COPY providers providers
RUN pip install --no-cache-dir --constraint constraints.txt ".[gcp,nebius,notify,serve]"
COPY schedules/hourly.toml schedules/
ENV CATALOG_CONFIG=/app/schedules/hourly.toml CATALOG_CACHE_DIR=/tmp/cache
USER 65534
ENTRYPOINT ["catalog"]
CMD ["schedule", "--json-logs"]
