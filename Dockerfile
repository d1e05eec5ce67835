FROM python:3.11.13-slim-bookworm

COPY pyproject.toml constraints.txt README.md /src/
COPY mayday /src/mayday
COPY activities /src/activities
COPY workflows /src/workflows
COPY temporal_client /src/temporal_client
COPY worker /src/worker
COPY web /src/web
COPY cli /src/cli
COPY patient /src/patient
RUN pip install --no-cache-dir -c /src/constraints.txt '/src[postgres]' && rm -r /src

# A new named volume takes its owner from these folders.
RUN useradd --uid 1000 --create-home mayday && install -d -o mayday -g mayday -m 700 /state /demo
USER mayday
WORKDIR /home/mayday
ENV PYTHONUNBUFFERED=1
CMD ["mayday", "--help"]
