"""Pictures, in the three forms that hosts take."""

from typing import Any, Literal

from digline.targets import ModelError, Request

ImageFormat = Literal["base64", "data_url", "assets"]

_FILE_TYPES = {"base64": ("png", "jpeg", "webp"), "assets": ("png", "jpeg")}


def picture_fields(request: Request, form: ImageFormat | None) -> dict[str, Any]:
    """The fields of a body that send the request's pictures. Raises `ModelError` if the host cannot take one."""
    if not request.images:
        return {}
    if form is None:
        raise ModelError("The request has a picture, and it is not known how this host takes one. Set `image_format`.")
    if form == "data_url":
        return {"images": list(request.images)}
    files = [_file(url, _FILE_TYPES[form]) for url in request.images]
    if form == "base64":
        return {"images": [data for _, data in files]}
    assets = {
        f"@picture_{number}@": {"type": "image", "format": file_type, "data_base64": data}
        for number, (file_type, data) in enumerate(files, 1)
    }
    # Some models behind OpenRouter see a picture only if its key is a whole item at the top of the state.
    return {"state": [*assets, request.state_text], "assets": assets}


def _file(url: str, allowed: tuple[str, ...]) -> tuple[str, str]:
    """A `data:` URL's file type and its base64."""
    header, _, data = url.partition(",")
    file_type = header.removeprefix("data:image/").removesuffix(";base64")
    if file_type not in allowed or not header.endswith(";base64"):
        raise ModelError(f"This host takes only pictures of the types {', '.join(allowed)}. Convert the picture.")
    return file_type, data
