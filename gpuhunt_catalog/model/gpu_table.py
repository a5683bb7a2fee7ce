"""This table describes each accelerator family. The figures are from the makers' data sheets of December 2026."""

from msgspec import Struct


class Family(Struct, frozen=True):
    """A family is one model of accelerator, with all its memory sizes and variants."""

    name: str
    vendor: str
    sizes: tuple[float, ...]  # Each size is the GB of one device, as its maker sells it.
    rare_sizes: tuple[float, ...]  # A rare size is used only when a provider reports it.
    compute_capability: float | None
    variants: tuple[str, ...]
    aliases: tuple[str, ...]


# Each line gives the name, the sizes, the compute capability, the variants and other spellings.
# A "+" marks a rare size, and a "-" stands for none.
_TABLE = {
    "nvidia": """
        K80 12 3.7
        M40 12,24 5.2
        M60 8 5.2
        M4000 8 5.2
        P4 8 6.1
        P40 24 6.1
        P100 16,+12 6.0 PCIe,SXM
        P2000 5,+4 6.1
        P4000 8 6.1
        P5000 16 6.1
        P6000 24 6.1
        V100 16,32 7.0 PCIe,SXM,FHHL
        V100S 32 7.0
        T4 16 7.5
        T4G 16 7.5
        RTX4000 8 7.5
        RTX5000 16 7.5
        RTX6000 24 7.5
        RTX8000 48 7.5
        A2 16 8.6
        A10 24 8.6
        A10G 24 8.6
        A16 16 8.6
        A30 24 8.0
        A40 48 8.6
        A100 40,80,+64 8.0 PCIe,SXM
        A800 40,80 8.0 PCIe,SXM
        CMP90HX 10 8.6
        CMP170HX 8,+32,+64 8.0
        A2000 6,12 8.6 - RTXA2000
        A4000 16 8.6 - RTXA4000
        A4500 20 8.6 - RTXA4500
        A5000 24 8.6 - RTXA5000
        A5500 24 8.6 - RTXA5500
        A6000 48 8.6 - RTXA6000
        L4 24 8.9
        L20 48 8.9
        L40 48 8.9
        L40S 48 8.9
        RTX2000Ada 16 8.9 - 2000ADA,RTX2000EADA
        RTX4000Ada 20 8.9 SFF,- 4000ADA
        RTX4500Ada 24 8.9 - 4500ADA
        RTX5000Ada 32 8.9 - 5000ADA
        RTX5880Ada 48 8.9 - 5880ADA,RTX5880
        RTX6000Ada 48 8.9 - 6000ADA
        H20 96,+141 9.0
        H100 80,+94 9.0 PCIe,SXM,NVL
        H800 80 9.0 PCIe,SXM
        H200 141 9.0 SXM,NVL
        GH200 96,+144 9.0
        B200 180 10.0 SXM
        B300 288 10.3 SXM
        GB200 186 10.0
        GB300 288 10.3
        GB10 128 12.1
        RTXPRO2000 16 12.0 - PRO2000
        RTXPRO4000 24 12.0 SFF,- PRO4000
        RTXPRO4500 32 12.0 Server,Workstation PRO4500
        RTXPRO5000 48,+72 12.0 - PRO5000
        RTXPRO6000 96 12.0 Server,Workstation,MaxQ PRO6000,RTX6000PRO,RTXPRO6000B,RTX6000BLACKWELL
        MX150 2 6.1
        GT1030 2 6.1
        GTX960 2,4 5.2
        GTX970 4 5.2
        GTX980 4 5.2
        GTX980Ti 6 5.2
        GTX1050 2,+3 6.1
        GTX1050Ti 4 6.1
        GTX1060 3,6,+5 6.1
        GTX1070 8 6.1
        GTX1070Ti 8 6.1
        GTX1080 8 6.1
        GTX1080Ti 11 6.1
        GTX1650 4 7.5
        GTX1650Ti 4 7.5
        GTX1650SUPER 4 7.5
        GTX1660 6 7.5
        GTX1660Ti 6 7.5
        GTX1660SUPER 6 7.5
        TitanX 12 5.2 - GTXTITANX
        TitanXp 12 6.1
        TitanV 12 7.0
        TitanRTX 24 7.5
        RTX2060 6,+12 7.5
        RTX2060SUPER 8 7.5
        RTX2070 8 7.5
        RTX2070SUPER 8 7.5
        RTX2080 8 7.5
        RTX2080SUPER 8 7.5
        RTX2080Ti 11,+22 7.5
        RTX3050 8,+6,+4 8.6
        RTX3060 12,+8,+6 8.6
        RTX3060Ti 8 8.6
        RTX3070 8 8.6
        RTX3070Ti 8 8.6
        RTX3080 10,+12,+20 8.6
        RTX3080Ti 12 8.6
        RTX3090 24 8.6
        RTX3090Ti 24 8.6
        RTX4060 8 8.9
        RTX4060Ti 8,16 8.9
        RTX4070 12 8.9
        RTX4070SUPER 12 8.9
        RTX4070Ti 12 8.9
        RTX4070TiSUPER 16 8.9 - RTX4070STI,RTX4070SUPERTI
        RTX4080 16,+32 8.9
        RTX4080SUPER 16,+32 8.9
        RTX4090 24,+48 8.9
        RTX4090D 24,+48 8.9
        RTX5050 8 12.0
        RTX5060 8 12.0
        RTX5060Ti 8,16 12.0
        RTX5070 12 12.0
        RTX5070Ti 16 12.0
        RTX5080 16 12.0
        RTX5090 32 12.0
        RTX5090D 32,+24 12.0
    """,
    "amd": """
        MI25 16
        MI50 16,32
        MI60 32
        MI100 32
        MI210 64
        MI250 128
        MI250X 128
        MI300A 128
        MI300X 192
        MI308X 192
        MI325X 256 - - MI325
        MI350X 288 - - MI350
        MI355X 288 - - MI355
        V520 8 - - PROV520
        V620 32 - - PROV620
        V710 24,+28 - - PROV710
        RX7800XT 16 - - 7800XT
        RX7900XT 20 - - 7900XT
        RX9060XT 8,16 - - 9060XT
        RX9070XT 16 - - 9070XT
        RX7900XTX 24 - - 7900XTX
        U30 8
        VU9P - - - VIRTEXULTRASCALEVU9P
        VU47P - - - VIRTEXULTRASCALEVU47P
    """,
    "intel": """
        Gaudi 32 - - GAUDIHL205,HL205
        Gaudi2 96
        Gaudi3 128
    """,
    "google": """
        TPUv2 16
        TPUv3 32
        TPUv4 32
        TPUv5e 16
        TPUv5p 95
        TPUv6e 32
        TPU7x 192
    """,
    "aws": """
        Inferentia 8
        Inferentia2 32
        Trainium 32
        Trainium2 96
        Trainium3 144
    """,
    "qualcomm": "AI100 16",
    "tenstorrent": """
        e75 8 - - GRAYSKULLE75
        e150 8 - - GRAYSKULLE150
        n150 12 - - WORMHOLEN150
        n300 24 - - WORMHOLEN300
    """,
}


def _family(vendor: str, line: str) -> Family:
    name, *columns = line.split()
    sizes, capability, variants, aliases = ([] if c == "-" else c.split(",") for c in [*columns, *"---"][:4])
    return Family(
        name=name,
        vendor=vendor,
        sizes=tuple(float(size) for size in sizes if size[0] != "+"),
        rare_sizes=tuple(float(size) for size in sizes if size[0] == "+"),
        compute_capability=float(capability[0]) if capability else None,
        variants=tuple(variants),
        aliases=tuple(aliases),
    )


FAMILIES = {
    line.split()[0]: _family(vendor, line) for vendor, text in _TABLE.items() for line in text.strip().splitlines()
}
VENDORS = tuple(_TABLE)
GPU_VENDORS = frozenset({"nvidia", "amd"})
NOT_GPUS = frozenset({"U30", "VU9P", "VU47P"})  # AMD's FPGAs and video cards.
