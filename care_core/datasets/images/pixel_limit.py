def lift_pillows_limit() -> None:
    """For CARE's own processes, where CARE_MAX_PIXELS applies instead. A program that imports CARE keeps Pillow's."""
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = None
