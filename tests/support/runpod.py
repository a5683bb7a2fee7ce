"""A stateful stand-in for RunPod that serves one made-up fleet through both of its APIs."""

import json
from dataclasses import dataclass, field

import httpx
from graphql import build_schema, graphql_sync

KEY = "made-up-runpod-key"

_SCHEMA = build_schema("""
    type Query { gpuTypes(input: GpuTypeFilter): [GpuType], dataCenters: [DataCenter], countryCodes: [String] }
    input GpuTypeFilter { id: String, ids: [String], cluster: Boolean }
    input GpuLowestPriceInput {
      gpuCount: Int!, secureCloud: Boolean, dataCenterId: String, countryCode: String
      minCudaVersion: String, minVcpuCount: Int, minMemoryInGb: Int
    }
    input GpuAvailabilityInput { gpuCount: Int, secureCloud: Boolean }
    type GpuType {
      id: String, displayName: String, manufacturer: String, memoryInGb: Int
      secureCloud: Boolean, communityCloud: Boolean, securePrice: Float, communityPrice: Float
      maxGpuCountSecureCloud: Int, maxGpuCountCommunityCloud: Int, lowestPrice(input: GpuLowestPriceInput): LowestPrice
    }
    type LowestPrice { stockStatus: String, minVcpu: Int, minMemory: Int, uninterruptablePrice: Float }
    type DataCenter {
      id: String, name: String, listed: Boolean, storageSupport: Boolean
      gpuAvailability(input: GpuAvailabilityInput): [GpuAvailability]
    }
    type GpuAvailability { gpuTypeId: String, available: Boolean, stockStatus: String }
""")


@dataclass
class Gpu:
    name: str
    memory: int
    secure_price: float
    community_price: float = 0.5  # RunPod's placeholder.
    secure: bool = True
    community: bool = False
    most: int = 8
    most_community: int = 4
    free: dict = field(default_factory=dict)  # Data center, or "community" -> GPUs free on one machine.
    specs: tuple | None = (16, 100)  # vCPUs and RAM for one GPU.
    cuda: dict = field(default_factory=dict)  # Version -> whether a host with it is free.

    def sites(self, count):
        return [site for site, free in self.free.items() if site != "community" and count <= min(free, self.most)]

    def in_stock(self, secure, count):
        return bool(self.sites(count)) if secure else count <= self.free.get("community", 0)


def small_fleet():
    return {
        "NVIDIA A100 80GB PCIe": Gpu("A100 PCIe", 80, 1.4, 1.2, community=True, most=2, most_community=2,
                                     free={"EU-RO-1": 2, "CA-MTL-1": 1, "community": 1},
                                     cuda={"12.9": True, "13.0": False, "12.10": True}),
        "NVIDIA H100 80GB HBM3": Gpu("H100 SXM", 80, 3.0, most=2, free={"EU-RO-1": 0, "US-CA-2": 2}),
        "unknown": Gpu("unknown", 0, 0, 0, secure=False),
    }  # fmt: skip


class RunPod:
    def __init__(self, gpus=None):
        self.gpus = small_fleet() if gpus is None else gpus
        self.sites = {"EU-RO-1": True, "CA-MTL-1": False, "US-CA-2": True}  # Whether each has volumes.
        self.continents = {}  # By data center, in RunPod's spelling.
        self.unlisted = set()
        self.most_vcpus = 4
        self.volumes = {}

    def __call__(self, request):
        if request.url.path == "/graphql":
            return httpx.Response(200, json=self.graphql(json.loads(request.content)["query"]))
        if request.headers.get("authorization") != f"Bearer {KEY}":
            return httpx.Response(401, json={"title": "Unauthorized", "status": 401, "detail": "invalid token"})
        path, query = request.url.path.removeprefix("/v2"), request.url.params
        if path == "/catalog/datacenters":
            return httpx.Response(200, json={"dataCenters": [self._site(site) for site in self.sites]})
        if (volume := path.removeprefix("/network-volumes/")) in self.volumes:
            body = {"id": volume, "name": "data", "size": 10, "dataCenter": self.volumes[volume], "type": "STANDARD"}
            return httpx.Response(200, json=body)
        if path.startswith("/catalog") and (query.get("include"), query.get("product")) != ("AVAILABILITY", "POD"):
            return httpx.Response(400, json={"title": "Bad Request", "status": 400})
        if path == "/catalog/gpus":
            secure, count = query.get("cloud", "SECURE") == "SECURE", int(query.get("count", 1))
            return httpx.Response(200, json={"gpus": [self._gpu(*item, secure, count) for item in self.gpus.items()]})
        if path == "/catalog/cpus":
            return httpx.Response(200, json={"cpus": [self._cpu()]})
        return httpx.Response(404, json={"title": "Not Found", "status": 404})

    def _site(self, site):
        kinds = ["STANDARD"] if self.sites[site] else []
        constant = {"region": self.continents.get(site, "UNKNOWN"), "compliance": [], "globalNetwork": False}
        return {"id": site, "name": site, "networkVolumeTypes": kinds, **constant}

    def _gpu(self, gpu_id, gpu, secure, count):
        stocked = gpu.in_stock(secure, count)
        record = {
            "id": gpu_id,
            "name": gpu.name,
            "pool": None,
            "manufacturer": "AMD" if gpu_id.startswith("AMD") else "NVIDIA",
            "memory": gpu.memory,
            "secure": gpu.secure,
            "community": gpu.community,
            "price": {"secure": gpu.secure_price, "community": gpu.community_price},
            "maxCount": {"secure": gpu.most, "community": gpu.most_community},
            "availability": "LOW" if stocked else "NONE",
        }
        if stocked and gpu.specs:
            record |= {"minVcpuCount": gpu.specs[0] * count, "minRam": gpu.specs[1] * count}
        if gpu.cuda:
            record["cudaVersions"] = [
                {"version": name, "available": free and stocked} for name, free in gpu.cuda.items()
            ]
        if stocked and secure:
            record["dataCenters"] = [{"id": site, "name": site, "availability": "LOW"} for site in gpu.sites(count)]
        return record

    def _cpu(self):
        return {
            "id": "cpu3c",
            "name": "Compute-Optimized",
            "group": "CPU3",
            "vcpu": {"min": 2, "max": self.most_vcpus},
            "ramGbPerVcpu": 2,
            "price": {"securePerVcpu": 0.03, "serverlessPerVcpu": 0.04},
            "availability": "HIGH",
            "dataCenters": [{"id": "EU-RO-1", "name": "EU-RO-1", "availability": "HIGH"}],
        }

    def graphql(self, query):
        def lowest(gpu):
            def resolve(info, input):
                count = input["gpuCount"]
                if not gpu.in_stock(input.get("secureCloud", False), count):
                    return {}
                cpu, ram = (size * count for size in gpu.specs) if gpu.specs else (None, None)
                return {"stockStatus": "Low", "minVcpu": cpu, "minMemory": ram, "uninterruptablePrice": 0.5}

            return resolve

        def availability(site):
            return lambda info, input: [
                {"gpuTypeId": gpu_id, "available": free, "stockStatus": "Low" if free else None}
                for gpu_id, gpu in self.gpus.items()
                if site in gpu.free
                for free in [input["secureCloud"] and site in gpu.sites(input["gpuCount"])]
            ]

        root = {
            "gpuTypes": [
                {
                    "id": gpu_id,
                    "displayName": gpu.name,
                    "memoryInGb": gpu.memory,
                    "secureCloud": gpu.secure,
                    "communityCloud": gpu.community,
                    "securePrice": gpu.secure_price,
                    "communityPrice": gpu.community_price,
                    "maxGpuCountSecureCloud": gpu.most,
                    "maxGpuCountCommunityCloud": gpu.most_community,
                    "lowestPrice": lowest(gpu),
                }
                for gpu_id, gpu in self.gpus.items()
            ],
            "dataCenters": [
                {
                    "id": site,
                    "listed": site not in self.unlisted,
                    "storageSupport": volumes,
                    "gpuAvailability": availability(site),
                }
                for site, volumes in self.sites.items()
            ],
        }
        return graphql_sync(_SCHEMA, query, root).formatted
