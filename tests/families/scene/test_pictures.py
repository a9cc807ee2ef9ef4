import io
import re
import struct
import zlib

import numpy as np
import pytest
from PIL import Image
from toy_scenes import members, png, scene, write_folder, write_tar

from arcspan import DataError, UsageError
from arcspan.families.scene.picture_files import PictureFile, find_labelled, find_pictures
from arcspan.families.scene.pictures import copy_picture, read_labels, read_picture

PICTURE, LABELS = scene(0)
GREY = np.tile(np.linspace(0, 255, 48).astype(np.uint8), (36, 1))


def saved(folder, image, name="a.png", **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(folder / name, **options)
    return PictureFile.at(folder / name)


def pixels(given):
    return np.asarray(read_picture(given, 10_000).image).astype(int)


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        *(("RGB", f"a.{ending}") for ending in ("PNG", "JPG", "bmp", "tiff", "webp", "ppm")),
        *(("RGBA", "a.png"), ("P", "a.gif"), ("P", "a.png"), ("CMYK", "a.jpeg")),
    ],
)
def test_colours_survive_each_kind_of_file(tmp_path, mode, name):
    image = Image.fromarray(PICTURE).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert abs(pixels(saved(tmp_path, image, name, quality=95)) - PICTURE).mean() < 8


@pytest.mark.parametrize(
    ("values", "name"),
    [
        (GREY, "a.png"),
        (GREY.astype(np.uint16) * 257, "a.png"),
        (GREY.astype(np.uint16) * 16, "a.pgm"),
        (GREY.astype(np.float32) / 255, "a.tif"),
    ],
)
def test_grey_of_any_depth_keeps_its_shades(tmp_path, values, name):
    assert (pixels(saved(tmp_path, values, name)) == GREY[..., None]).all()


def test_what_is_transparent_is_white(tmp_path):
    found = pixels(saved(tmp_path, np.dstack([PICTURE, (LABELS > 0) * np.uint8(255)])))
    assert (found == np.where(LABELS[..., None] > 0, PICTURE, 255)).all()


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_a_picture_is_turned_as_its_exif_data_says(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    file = saved(tmp_path, np.rot90(PICTURE), name, exif=exif, quality=95)
    assert abs(pixels(file) - PICTURE).mean() < 8
    image, *size = read_picture(file, 108)
    assert (image.size, size) == ((12, 9), [48, 36])


def test_a_thin_picture_is_reduced_too():
    assert read_picture(np.zeros((1, 50_000), np.uint8), 100).image.size == (80, 1)


def huge_header():
    content = bytearray(png(GREY))
    content[16:24] = struct.pack(">II", 20_000, 20_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return bytes(content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a picture"),
        (b"The cat sat.", "not a picture"),
        (png(PICTURE)[:500], "damaged"),
        (huge_header(), "past the limit of 178,956,970 pixels"),
        (None, "No such file"),
    ],
    ids=["empty", "text", "cut", "huge", "missing"],
)
def test_a_bad_picture_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(DataError, match=f"a.png: .*{cause}"):
        read_picture(tmp_path / "a.png", 100)


@pytest.mark.parametrize("given", [None, PICTURE / 255, PICTURE[0, 0], PICTURE.transpose(2, 0, 1)])
def test_what_is_no_picture_is_refused(given):
    with pytest.raises(UsageError, match="a picture"):
        read_picture(given, 100)


def test_labels_are_grey_values_or_places_in_a_palette(tmp_path):
    indexed = Image.fromarray(LABELS)
    indexed.putpalette([9, 8, 7, 255, 0, 0, 0, 255, 0, 1, 2, 3])
    for image in (LABELS, indexed, np.dstack([LABELS] * 3), np.dstack([LABELS, GREY])):
        assert (read_labels(saved(tmp_path, image), 48, 36) == LABELS).all()
    for values in (LABELS * np.uint16(21_845), LABELS > 0):
        assert (read_labels(saved(tmp_path, values), 48, 36) == values).all()


@pytest.mark.parametrize(
    ("values", "name", "cause"),
    [
        (LABELS[:, 1:], "a.png", "47 x 36 pixels, and the picture is 48 x 36;"),
        (LABELS.T, "a.png", "EXIF"),
        (PICTURE, "a.png", "colours"),
        (LABELS, "a.jpg", "save them as PNG"),
        (LABELS.astype(np.float32), "a.tif", "whole numbers"),
    ],
)
def test_bad_labels_are_named(tmp_path, values, name, cause):
    with pytest.raises(DataError, match=f"{name}: .*{cause}"):
        read_labels(saved(tmp_path, values, name), 48, 36)


@pytest.fixture(params=[write_folder, write_tar])
def write(request, tmp_path):
    return lambda files: str(request.param(tmp_path / "set.TGZ", files))


def test_pictures_are_paired_with_labels_by_name(write):
    names = "labels/b.png images/x/a.JPG labels/a.PNG images/a.Png images/b.tif labels/x/a.png"
    others = ["images/._a.Png", "images/notes.txt", "images/a.overlay.png", "labels/spare.png"]
    path = write({f"./top/{name}": name.encode() for name in [*names.split(), *others]})
    found = set()
    for picture, labels in find_labelled(path):
        with picture.open() as first, labels.open() as second:
            found.add((first.read(), second.read()))
    assert found == {
        (b"images/a.Png", b"labels/a.PNG"),
        (b"images/b.tif", b"labels/b.png"),
        (b"images/x/a.JPG", b"labels/x/a.png"),
    }
    assert sorted(file.overlay for file in find_pictures(path)) == [
        f"top/images/{name}.overlay.png" for name in ("a", "b", "x/a")
    ]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("a.png", "no pictures in images/"),
        ("images/a.png", "no pictures in labels/"),
        ("images/a.jpg images/b.jpg labels/b.png", "images/a.jpg has no labels; add labels/a.png"),
        ("images/a.jpg images/a.png labels/a.png", "have the same name"),
        ("test/images/a.png train/images/b.png", "several sets of pictures (test, train)"),
    ],
)
def test_a_set_that_does_not_pair_up_is_refused(write, names, cause):
    with pytest.raises(DataError, match=re.escape(cause)):
        next(find_labelled(write(dict.fromkeys(names.split(), b""))))


def test_links_to_the_two_folders_are_followed(tmp_path):
    (tmp_path / "set").mkdir()
    for name in ("images", "labels"):
        (tmp_path / "set" / name).symlink_to(write_folder(tmp_path / "real") / name)
    assert len(list(find_labelled(str(tmp_path / "set")))) == 6


@pytest.mark.parametrize("kept", [0, 30, 3000, -3000])
def test_a_tar_file_that_was_cut_short_is_named(tmp_path, kept):
    path = write_tar(tmp_path / "set.tar.gz", members())
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(DataError, match=r"set\.tar\.gz: .*damaged"):
        list(find_labelled(str(path)))


def test_names_in_a_tar_file_stay_below_the_folder_of_overlays(tmp_path):
    path = write_tar(tmp_path / "set.tar", {"../a.png": b"", "/b.png": b"", "c/../../d.png": b""})
    found = [file.overlay for file in find_pictures(str(path))]
    assert found == ["a.overlay.png", "b.overlay.png", "c/d.overlay.png"]


def test_an_image_that_was_given_is_left_as_it_was():
    content = io.BytesIO()
    Image.fromarray(PICTURE).save(content, "JPEG")
    image = Image.open(content)
    assert (read_picture(image, 12).image.size, image.size) == ((4, 3), (48, 36))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_a_nearly_square_picture_is_turned_though_it_is_decoded_as_a_square(tmp_path, name):
    exif = Image.Exif()
    exif[274] = 6
    Image.new("RGB", (161, 163)).save(tmp_path / name, exif=exif)
    assert read_picture(tmp_path / name, 64)[1:] == (163, 161)
    with Image.open(tmp_path / name) as image:
        assert read_picture(copy_picture(image), 64)[1:] == (163, 161)
