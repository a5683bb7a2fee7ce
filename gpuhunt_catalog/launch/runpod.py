"""Launch settings for RunPod."""

import json
import math

from ..model.errors import UsageError
from .job import Job, present


def runpod(job: Job) -> str:
    """The body of `POST /v2/pods`."""
    job.needs_offer_of("runpod")
    offer, volumes = job.offer, job.network_volumes()
    if job.shm_size:
        raise UsageError("RunPod has no setting for shared memory. To launch without it, give --shm-size 0.")
    if not (job.image or job.template_id):
        raise UsageError("runpod needs --image or --template-id.")
    if offer.spot:
        raise UsageError("RunPod no longer has spot pods.")
    if len(volumes) > 1:
        raise UsageError("A RunPod pod mounts only one network volume, at one path.")
    for volume in (volume for volume, _ in volumes if not volume.volume_id):
        raise UsageError(f"{volume.name} is registered without RunPod's id. Register it again with --volume-id.")
    body = present(
        name=job.name,
        cloud=(offer.tier or "secure").upper(),
        gpu={"id": offer.instance_name, "count": int(offer.gpu_count)} if offer.gpu_count else None,
        cpu=None
        if offer.gpu_count
        else {"id": offer.instance_name.partition("-")[0], "vcpuCount": int(offer.cpu or 2)},
        dataCenterIds=[offer.region] if offer.region else None,
        templateId=job.template_id,
        image=job.image,
        disk=math.ceil(job.least["disk"]) if "disk" in job.least else None,
        mounts=present(network=[{"volumeId": volume.volume_id, "path": path} for volume, path in volumes]),
    )
    return json.dumps(body, indent=2) + "\n"
