"""llama.cpp's server. This runs in a `Child`."""

import xllamacpp

PROMPT_CACHE_MIB = 1024


class Serving:
    """Keeps the server alive for as long as the child holds it, and reads as its address."""

    def __init__(self, path: str, key: str, context: int, threads: int) -> None:
        params = xllamacpp.CommonParams()
        params.model.path = path
        params.n_ctx = context
        params.hostnames = ["127.0.0.1"]
        params.api_keys = [key]
        params.ui = False
        params.warmup = False
        params.verbosity = 1
        params.cache_ram_mib = PROMPT_CACHE_MIB
        for cpu in (params.cpuparams, params.cpuparams_batch):
            cpu.n_threads = threads
            cpu.poll = 0  # Idle threads sleep; by default they spin.
        self._server = xllamacpp.Server(params)

    def __str__(self) -> str:
        return str(self._server.listening_address)
