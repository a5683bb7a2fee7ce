"""What the commands take besides the filters. Their help and the servers' descriptions come from here."""

from .engine import SORTS
from .filters import Option

SORT = Option("KEY", f"By {', '.join(SORTS)}. Default: price.")
AT = Option("TIME", "As of a date, a timestamp, a version, or 3d for three days ago.")
JOB = {
    "hours": Option("H", "How long the job runs: 72, or 3d."),
    "nodes": Option("N", "How many machines. Default: 1."),
    "volume_size": Option("SIZE", "One network volume, for all nodes: 500GB."),
    "egress": Option("SIZE", "Data out to the internet, in all: 5TB."),
    "ingress": Option("SIZE", "Data in, in all."),
    "term": Option("TERM", "Commit for 3mo or 1y, which is paid for whole."),
    "measured_on": Option("GPU", "Where the hours were timed, such as A100:8. They are scaled from there."),
    "work": Option("KIND", "How to scale measured hours: train (the default) or decode."),
    "fallbacks": Option("N", "The best quote of each of the N best clouds."),
}
PERIODS = {
    "since": Option("TIME", "A date, or 90d for 90 days ago. Default: 30d."),
    "every": Option("DURATION", "The length of a period. Default: 1d."),
    "by": Option("cloud", "Write cloud for each cloud's vote, not their median."),
}
LAUNCH = {
    "image": Option("IMAGE", "The container image."),
    "shm_size": Option("SIZE", "The size of /dev/shm."),
    "disk": Option("SIZE", "The size of the disk. Default: the file's, or the target's own."),
    "cuda": Option("VERSION", "The least CUDA that the host's driver must run. RunPod holds to it."),
    "template_id": Option("ID", "A RunPod template, which needs no image."),
    "name": Option("NAME", "What to call the pod or run."),
}
