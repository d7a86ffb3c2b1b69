"""LitServe in front of stock transformers. It stores nothing and keeps no queue on disk.

python -m benchmarks.peers.litserve_server PORT DTYPE WORKERS THREADS BATCH
"""

import sys

import litserve

from benchmarks.peers.stock import StockModel, content_of


class Scoring(litserve.LitAPI):
    def __init__(self, dtype: str, threads: int, batch: int) -> None:
        super().__init__(max_batch_size=batch, batch_timeout=0.01 if batch > 1 else 0)
        self._settings = dtype, threads

    def setup(self, device: str) -> None:
        self._model = StockModel(*self._settings)
        self._encoders = {"text": self._model.text, "photos": self._model.image}

    def decode_request(self, request: dict):
        return content_of(request)

    def predict(self, given):
        contents = given if isinstance(given, list) else [given]
        vectors = [[] for _ in contents]
        for part, encoder in self._encoders.items():
            if having := [n for n, content in enumerate(contents) if getattr(content, part)]:
                embeddings = encoder.encode([contents[n] for n in having])
                for n, embedding in zip(having, embeddings, strict=True):
                    vectors[n].append(embedding.vectors[0])
        answers = [{"severity": self._model.severity(each)} for each in vectors]
        return answers if isinstance(given, list) else answers[0]


if __name__ == "__main__":
    port, dtype, workers, threads, batch = sys.argv[1:]
    api = Scoring(dtype, int(threads), int(batch))
    server = litserve.LitServer(api, "cpu", workers_per_device=int(workers), timeout=False)
    server.run(
        "127.0.0.1", port, num_api_servers=1, log_level="warning", generate_client_file=False
    )
