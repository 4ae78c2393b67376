import tracemalloc
from fractions import Fraction

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from cortex_sim import read_dataset
from cortex_sim.data import folders, video_file

RAMP = np.add.outer(np.arange(0, 120, 10), np.arange(0, 128, 8)).astype(np.uint8)


def picture(path, pixels=RAMP, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def test_images_by_class_with_stray_files(tmp_path):
    for name in ("10/b.PNG", "10/a.bmp", "2/é 'x'.tif", ".cache/a.png"):
        picture(tmp_path / name)
    for name in ("README.txt", "10/Thumbs.db", "10/._a.png", "2/notes.csv"):
        (tmp_path / name).write_text("not a picture")
    (tmp_path / "empty").mkdir()
    X, y = read_dataset(tmp_path)
    assert_array_equal(X, [RAMP] * 3)
    assert y.tolist() == [10, 10, 2]
    assert read_dataset(tmp_path / "10")[1] is None
    assert_array_equal(read_dataset(tmp_path / "10/a.bmp")[0], [RAMP])


def test_pictures_as_people_save_them(tmp_path):
    turned = Image.Exif()
    turned[0x0112] = 6
    ink = np.zeros((*RAMP.shape, 4), np.uint8)
    ink[..., 3] = 255 * (RAMP > 100)
    picture(tmp_path / "a.png", np.rot90(RAMP), exif=turned)
    picture(tmp_path / "b.png", RAMP.astype(np.uint16) * 16)
    picture(tmp_path / "c.png", ink)
    picture(tmp_path / "d.jpg", np.kron(RAMP, np.ones((100, 100), np.uint8)))
    indexed = Image.fromarray(255 - RAMP)
    indexed.putpalette(np.arange(255, -1, -1, dtype=np.uint8).repeat(3).tobytes())
    indexed.save(tmp_path / "e.png")
    upright, deep, drawing, large, palette = read_dataset(tmp_path)[0]
    assert_array_equal(upright, RAMP)
    assert_allclose(deep, RAMP * (255 / RAMP.max()), atol=0.6)
    assert_array_equal(drawing[..., 0], np.where(RAMP > 100, 0, 128))
    assert large.shape == (192, 256)
    assert_array_equal(palette[..., 1], RAMP)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "mov"])
def test_frames_keep_their_order_and_uneven_timestamps(tmp_path, write_video, suffix):
    levels, times = [20, 200, 90, 160, 40], [0, 0.04, 0.5, 0.6, 1.5]
    frames = np.multiply.outer(levels, np.ones((90, 160)))
    (clip,), _ = read_dataset(write_video(tmp_path / f"a.{suffix}", frames, times))
    assert (clip.shape, clip.stills.shape) == ((5, 36, 64, 3), (5, 90, 160, 3))
    assert_allclose(np.mean(clip, axis=(1, 2, 3)), levels, atol=3)
    assert_allclose(clip.times, times, atol=1e-3)


def test_a_phone_video_is_turned_upright(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as file:
        stream = file.add_stream("libx264", Fraction(25), width=16, height=12)
        stream.set_display_rotation(90)
        file.mux([*stream.encode(av.VideoFrame.from_ndarray(RAMP, "gray")), *stream.encode()])
    assert_allclose(read_dataset(tmp_path)[0][0][0, ..., 0].astype(int), np.rot90(RAMP), atol=15)


def test_an_animated_gif_is_a_video(tmp_path):
    frames = [Image.fromarray(RAMP // k) for k in (1, 2, 3)]
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:], duration=200)
    assert_allclose(read_dataset(tmp_path)[0][0].times, [0, 0.2, 0.4])


def test_a_long_video_is_thinned_in_bounded_memory(tmp_path, write_video, monkeypatch):
    monkeypatch.setattr(video_file, "MOST_FRAMES", 64)
    frames = np.broadcast_to(np.linspace(0, 250, 2000)[:, None, None], (2000, 64, 64))
    path = write_video(tmp_path / "a.mp4", frames)
    tracemalloc.start()
    (clip,), _ = read_dataset(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < frames.size * 3 / 8
    assert 32 < len(clip) <= 64 and clip.duration == pytest.approx(80, abs=2)
    assert_allclose(np.mean(clip, axis=(1, 2, 3)), clip.times * 250 / 80, atol=4)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_corrupt_clip_is_named(tmp_path, write_video, suffix, kept):
    frames = np.random.default_rng(0).integers(256, size=(50, 32, 32))
    write_video(tmp_path / "a/good.mp4", frames)
    bad = write_video(tmp_path / f"b/bad.{suffix}", frames)
    bad.write_bytes(bad.read_bytes()[: int(kept * bad.stat().st_size)])
    with pytest.raises(ValueError, match=f"bad.{suffix} cannot be decoded"):
        read_dataset(tmp_path)


def test_a_playlist_cannot_bring_in_another_file(tmp_path, write_video, monkeypatch):
    write_video(tmp_path / "other.mp4", np.zeros((3, 16, 16)))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="cannot be decoded"):
        read_dataset("list.mp4")


def test_thumbnails_beside_clips_are_passed_over_with_a_warning(tmp_path, write_video):
    for name in "ab":
        picture(write_video(tmp_path / name / "1.mp4", np.zeros((3, 16, 16))).with_suffix(".jpg"))
    with pytest.warns(UserWarning, match=r"passed over 2 .*1\.jpg"):
        assert read_dataset(tmp_path)[1].tolist() == ["a", "b"]


def test_bad_folders_are_named(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="no images or videos"):
        read_dataset(tmp_path)
    path = picture(tmp_path / "train/cat/1.png")
    with pytest.raises(ValueError, match="train holds folders"):
        read_dataset(tmp_path)
    monkeypatch.setattr(folders, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="more than the limit"):
        read_dataset(path)
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(ValueError, match=r"1\.png cannot be decoded"):
        read_dataset(tmp_path / "train")


def test_no_sample_is_passed_over_in_silence(tmp_path):
    for name in ("a/1.png", "b/1.png", "b/more/2.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("L", (4, 4)).save(tmp_path / name)
    with pytest.warns(UserWarning, match=r"passed over 1 .*more/2\.png"):
        assert len(read_dataset(tmp_path)[0]) == 2
    (tmp_path / "b/more/2.png").unlink()
    (tmp_path / "a/photo.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(ValueError, match=r"photo\.HEIC .* Export it as JPEG"):
        read_dataset(tmp_path)


def test_stills_can_be_left_out(tmp_path, write_video):
    path = write_video(tmp_path / "a.mp4", np.random.default_rng(0).integers(255, size=(9, 80, 96)))
    [whole], [lean] = (read_dataset(path, stills=each)[0] for each in (True, False))
    assert (whole.stills.shape, lean.stills) == ((8, 80, 96, 3), None)
    assert np.array_equal(whole.frames, lean.frames)
