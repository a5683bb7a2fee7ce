"""SkyPilot's keys for RunPod's GPU types, as of SkyPilot 0.14.1. It can launch no type that has none."""

RUNPOD_IDS = {
    "A100-80GB": "NVIDIA A100 80GB PCIe",
    "A100-80GB-SXM": "NVIDIA A100-SXM4-80GB",
    "H100": "NVIDIA H100 PCIe",
    "H100-SXM": "NVIDIA H100 80GB HBM3",
    "H100-NVL": "NVIDIA H100 NVL",
    "H200-SXM": "NVIDIA H200",
    "MI300X": "AMD Instinct MI300X OAM",
    **{name: f"NVIDIA {name}" for name in ("A30", "A40", "B200", "L4", "L40", "L40S")},
    **{
        f"RTX{model.replace(' ', '')}": f"NVIDIA GeForce RTX {model}"
        for model in (
            "3070",
            "3080",
            "3080 Ti",
            "3090",
            "3090 Ti",
            "4070 Ti",
            "4080",
            "4080 SUPER",
            "4090",
            "5080",
            "5090",
        )
    },
    **{f"RTXA{model}": f"NVIDIA RTX A{model}" for model in (2000, 4000, 4500, 5000, 6000)},
    **{f"RTX{model}-Ada": f"NVIDIA RTX {model} Ada Generation" for model in (2000, 4000, 5000, 6000)},
    "RTX4000-Ada-SFF": "NVIDIA RTX 4000 SFF Ada Generation",
    "RTXPRO4500": "NVIDIA RTX PRO 4500 Blackwell",
    "RTXPRO6000": "NVIDIA RTX PRO 6000 Blackwell Server Edition",
    "RTXPRO6000-WK": "NVIDIA RTX PRO 6000 Blackwell Workstation Edition",
    "V100-16GB-FHHL": "Tesla V100-FHHL-16GB",
    "V100-16GB-PCIe": "Tesla V100-PCIE-16GB",
    "V100-16GB-SXM2": "Tesla V100-SXM2-16GB",
    "V100-32GB-SXM2": "Tesla V100-SXM2-32GB",
}
RUNPOD_KEYS = {gpu_id: key for key, gpu_id in RUNPOD_IDS.items()}
# Keys that its catalog had in 2023.
RUNPOD_IDS |= {
    "A100-80GB-SXM4": RUNPOD_IDS["A100-80GB-SXM"],
    "H100-80GB-HBM3": RUNPOD_IDS["H100-SXM"],
    "H100-PCIe": RUNPOD_IDS["H100"],
}
