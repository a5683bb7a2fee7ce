"""This module lists the columns of format v2 by hand, so that editing a class cannot change what is stored."""

from typing import get_args

import pyarrow as pa
from msgspec import Struct

from .listing import Continent, MachineKind

FORMAT = 2
TIME = pa.timestamp("ms", tz="UTC")
CODED = pa.dictionary(pa.int32(), pa.string())  # This type holds a long text once, however many rows share it.
WEEK_HOURS = 168
# The letters ascend in this order, and the greatest wins within an hour.
NOT_OBSERVED, WAS_SOLD_OUT, WAS_IN_STOCK = b".ny"


def _column(name: str, kind: pa.DataType, description: str) -> pa.Field:
    return pa.field(name, kind, metadata={"description": description})


class Added(Struct, frozen=True):
    """This class describes a column that was added to the format. In a file that lacks it, it reads as null."""

    name: str
    type: pa.DataType
    description: str
    unit: str = ""
    shown: bool = True  # If true, a change of value is shown to users. If false, it is logged as drift.
    choices: tuple[str, ...] = ()
    money: bool = False  # Stored in the offer's currency, and shown in USD.
    mapping: bool = False  # Stored as a JSON object.

    @property
    def field(self) -> pa.Field:
        """Return the column as an Arrow field, with its description and unit."""
        return _column(self.name, self.type, self.description + (f" Unit: {self.unit}." if self.unit else ""))


# A new column needs a line here, a field of that name on `Listing` and on `Offer`, and a row in docs/format.md.
ADDED = (
    Added("machine_kind", pa.string(), "`vm`, `container` or `bare_metal`.", choices=get_args(MachineKind)),
    Added("continent", pa.string(), "Where a provider names that and no country.", choices=get_args(Continent)),
    Added("cuda_version", pa.string(), "The newest CUDA that a free host's driver runs, such as `12.10`.", shown=False),
    Added("stock_count", pa.float64(), "How many of this offer are free.", shown=False),
    Added("disk_price", pa.float64(), "A GB of disk beyond `disk_size`, for 730 hours.", "`currency`", money=True),
    Added("volume_price", pa.float64(), "A GB of network volume, for 730 hours.", "`currency`", money=True),
    Added("egress_price", pa.float64(), "A GB out to the internet, in the first paid tier.", "`currency`", money=True),
    Added("ingress_price", pa.float64(), "A GB in from the internet.", "`currency`", money=True),
    Added("billing_step", pa.float64(), "What the time billed is rounded up to.", "seconds"),
    Added("fabric", pa.string(), "The network between machines that comes at this price, such as `infiniband`."),
    Added("fabric_gbps", pa.float64(), "One machine's share of that network.", "Gbit/s"),
    Added("terms", pa.string(), "Months of commitment, to the price of an hour.", "`currency`", mapping=True),
    Added("interruption", pa.string(), "The provider's own band for how often a spot machine is taken back."),
    Added("fee_details", CODED, "Each fee's source, tiers and allowances.", shown=False, mapping=True),
)
# A manifest records this number as `min_writer`, and a release with a lower number refuses to write on it. The number
# rises with each added column. Raise the 2 for a new key of the manifest that an earlier publisher must not drop.
WRITER = 2 + len(ADDED)

IDENTITY = (
    _column("id", pa.string(), "Hash of the eight columns that follow."),
    _column("provider", pa.string(), "Whose API or file listed the offer."),
    _column("instance_name", pa.string(), "The provider's own name for the type."),
    _column("gpu_count", pa.float64(), "GPUs, to 4 decimals. 0 is CPU-only; below 1 is a share of a card."),
    _column("region", pa.string(), "Region or data center, as the provider spells it."),
    _column("zone", pa.string(), "Zone within the region."),
    _column("tier", pa.string(), "Class of host, such as `secure` or `community`."),
    _column("spot", pa.bool_(), "Whether the provider may take the machine back."),
    _column("native_key", pa.string(), "Whatever else tells the provider's offers apart."),
)
REPORTED = (
    _column("part", pa.string(), "The part of a poll that reports the offer."),
    _column("native_price", pa.float64(), "An hour of the whole instance, in `currency`, to 6 decimals."),
    _column("currency", pa.string(), "ISO 4217 code. The manifest's `rates` turn it into USD."),
    _column("stock", pa.string(), "`in_stock`, `sold_out` or `unknown`."),
    _column("gpu_name", pa.string(), "Family, without vendor or spaces."),
    _column("gpu_variant", pa.string(), "Form, such as `SXM`, `PCIe`, `NVL` or `MIG`."),
    _column("gpu_vendor", pa.string(), "Maker, in lower case."),
    _column("gpu_memory", pa.float64(), "Nominal GB of one GPU or slice."),
    _column("cpu", pa.float64(), "vCPUs."),
    _column("cpu_arch", pa.string(), "`x86` or `arm`."),
    _column("memory", pa.float64(), "RAM, GB."),
    _column("disk_size", pa.float64(), "Included disk, GB. Null: chosen at launch."),
    _column("country", pa.string(), "ISO 3166-1 alpha-2 code."),
    _column("cloud", pa.string(), "The underlying cloud of a reseller's offer."),
    _column("network_volumes", pa.bool_(), "Whether a network volume can be mounted."),
    _column("shared_memory", pa.bool_(), "Whether the renter can set the size of /dev/shm."),
    _column("flags", pa.string(), "Sorted words, separated by spaces."),
    _column("provider_data", pa.string(), "A JSON object of the provider's own details."),
    *(column.field for column in ADDED),
)
LIFE = (
    _column("first_seen", TIME, "The poll that added the offer."),
    _column("missing_since", TIME, "The first of the latest run of polls that did not list it."),
    _column("missing_polls", pa.int8(), "Polls of a price list in that run, counted up to 3."),
    _column("last_checked", TIME, "When the row was last confirmed. Null: when its part was."),
    _column("retired", pa.bool_(), "Gone for long enough to be hidden by default."),
)
COUNTERS = (
    _column("flips_from_in", pa.float32(), "Decayed count of sell-outs."),
    _column("flips_from_out", pa.float32(), "Decayed count of returns to stock."),
    _column("hours_in", pa.float32(), "Decayed hours in stock."),
    _column("hours_out", pa.float32(), "Decayed hours sold out."),
)
TRACKED = (
    *COUNTERS,
    _column("stock_checked_at", TIME, "The last poll that told its stock."),
    _column("last_in_stock", TIME, "The last poll that found it in stock."),
    _column(
        "week",
        pa.string(),
        "168 clock hours up to `stock_checked_at`: `y` in stock, `n` sold out, `.` unseen.",
    ),
)
EVENT = (
    _column("sequence", pa.int64(), "The version that made the change."),
    _column("observed_at", TIME, "The time of its poll."),
    _column("change", pa.string(), "The kind of change."),
    _column("previous_price", pa.float64(), "On `repriced`: the price before, in `previous_currency`."),
    _column("previous_currency", pa.string(), "On `repriced`: the currency before."),
    _column("fields", pa.string(), "On `changed`: the columns that differ, separated by spaces."),
)
POLLS = pa.schema(
    [
        _column("sequence", pa.int64(), "Counts a provider's versions from 1."),
        _column("version", pa.string(), "The version's name."),
        _column("poll_id", pa.string(), "Random; by it a publisher recognises its own version."),
        _column("source", pa.string(), "`poll`, `import`, `rollback` or `repair`."),
        _column("observed_at", TIME, "When the poll began."),
        _column("published_at", TIME, "When the version was written."),
        _column("parts", pa.string(), "A JSON array of the parts that were complete."),
        _column("failed", pa.string(), "A JSON object: part to cause."),
        _column("rates", pa.string(), "A JSON object: currency to USD for one unit."),
        _column("changes", pa.string(), "A JSON object: kind of change to count."),
        _column("offers", pa.int64(), "Offers not retired."),
        _column("in_stock", pa.int64(), "Those of them in stock."),
        _column(
            "feeds", pa.string(), "A JSON object: the complete stock feeds, and what they skipped or brought back."
        ),
        _column("restores", pa.int64(), "For a rollback, the sequence of the version that it brought back."),
    ]
)

STATE = pa.schema([*IDENTITY, *REPORTED, *LIFE])
OFFERS = pa.schema([*STATE, *TRACKED])
CHANGES = pa.schema([*EVENT, *STATE])
# These columns of a change are the ones shown or plotted. A year of whole rows takes twice as long to read.
_BRIEFLY = (
    *("id", "provider", "instance_name", "gpu_name", "gpu_variant", "gpu_count", "gpu_memory", "region", "zone"),
    *("tier", "spot", "part", "native_price", "currency", "stock", "last_checked"),
)
BRIEF_CHANGES = pa.schema([*EVENT, *map(STATE.field, _BRIEFLY)])
# A poll's rows have this schema, which is never stored.
LISTINGS = pa.schema([*IDENTITY, *REPORTED, pa.field("listed", pa.bool_())])

OPTIONAL = {"feeds", "restores", *(column.name for column in ADDED)}  # The columns that a file may lack.

OWN_PART = "own"  # This is the part of a list that was imported with --own.
KINDS = ("gpu", "cpu")  # A provider has one file of offers for each.
SHOWN_CHANGES = ("added", "returned", "repriced", "in_stock", "sold_out", "changed", "retired")
DRIFT = "drift"  # Drift is logged so that replay is exact, but is never shown.


def empty(schema: pa.Schema) -> pa.Table:
    """Return a table with this schema and no rows."""
    # Schema.empty_table() would import pandas.
    return pa.Table.from_batches([], schema)
