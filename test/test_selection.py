import numpy as np
import pytest

from hrpose_core import Poses
from hrpose_core.imaging import geometry
from hrpose_core.selection.clusters import cluster_regions
from hrpose_core.selection.packing import pack
from hrpose_core.selection.people import box_voting, candidates
from hrpose_core.selection.single import activity, single_region
from hrpose_core.selection.tiles import SURE_IN_OVERVIEW, cut_by_tile, overview, tiles
from hrpose_core.selection.views import STRIP_OVERLAP, in_parts, pyramid

from support import inside, standing

FRAME, CELLS = (3840, 2160), (45, 80)


def test_the_papers_box_is_the_thresholded_sum_widened_by_the_filter_and_scaled_once():
    maps = np.zeros((18, *CELLS), np.float32)
    maps[:3, 10, 20] = 0.04  # only their sum passes the threshold
    maps[5, 20, 30] = 0.9
    maps[7, 40, 70] = 0.09
    heatmap = activity(maps, 0.1)
    regions = single_region(heatmap, FRAME, 360, 8)
    assert heatmap[20, 30] == pytest.approx(0.9 / 25)
    assert regions.boxes.tolist() == [[18 * 48, 8 * 48, 33 * 48, 23 * 48]]
    assert regions.sizes == [(360, 360)]
    assert regions.roi == (18 * 48, 8 * 48, 15 * 48, 15 * 48)


def test_an_empty_heatmap_gives_no_region():
    heatmap = activity(np.full((18, *CELLS), 0.005, np.float32), 0.1)
    for regions in (single_region(heatmap, FRAME, 360, 8), cluster_regions(heatmap, Poses(), FRAME, 200, 250_000)):
        assert len(regions) == 0
        assert regions.roi == (0, 0, 0, 0)


def regions_for(people, budget=250_000):
    return cluster_regions(np.zeros(CELLS, np.float32), people, FRAME, 200, budget)


def test_people_in_opposite_corners_get_a_region_each_at_their_own_scale():
    people = standing((70, 0, 300, 0.9), (3600, 1250, 900, 0.8))
    regions = regions_for(people)
    assert len(regions) == 2
    assert geometry.areas(regions.boxes).sum() < 0.12 * np.prod(FRAME)
    for box, size, person, height in zip(regions.boxes, regions.sizes, people.boxes, (300, 900), strict=True):
        assert inside(person, box)
        assert height * size[1] / geometry.extents(box)[1] == pytest.approx(200, rel=0.2)


def test_padding_is_clipped_at_the_border_and_kept_elsewhere():
    (box,) = regions_for(standing((70, 0, 300))).boxes
    assert box[:2].tolist() == [0, 0]
    assert box[3] > 0.95 * 300 + 20


def test_a_speck_of_heat_is_read_enlarged_rather_than_as_the_whole_frame():
    heatmap = np.zeros(CELLS, np.float32)
    heatmap[20, 30] = 0.2
    regions = cluster_regions(heatmap, Poses(), (640, 360), 200, 250_000)
    assert geometry.extents(regions.boxes).max() < 40
    assert regions.sizes[0][1] >= 2 * geometry.extents(regions.boxes)[0, 1]


@pytest.mark.parametrize("seed", range(25))
def test_any_crowd_gets_disjoint_regions_within_the_budget(seed):
    rng = np.random.default_rng(seed)
    people = standing(*rng.uniform((300, 0, 60, 0.2), (3500, 1400, 700, 1), (rng.integers(1, 33), 4)))
    budget = int(rng.integers(40_000, 500_000))
    regions = regions_for(people, budget)
    assert sum(width * height for width, height in regions.sizes) <= budget
    assert np.count_nonzero(geometry.intersections(regions.boxes, regions.boxes)) == len(regions)
    assert all(any(inside(person, box) for box in regions.boxes) for person in people.boxes)


def test_the_scouts_cells_become_one_box_a_person():
    scores, reach = np.zeros((20, 40), np.float32), np.full((4, 20, 40), 40, np.float32)
    scores[10, [10, 12, 30, 36]] = 0.9, 0.4, 0.6, 0.2
    people = box_voting([candidates(scores, reach, (320, 160), 0.3)])
    assert people.scores == pytest.approx([0.9, 0.6])
    assert people.boxes[0] == pytest.approx([44, 44, 124, 124], abs=1.5)
    assert people.boxes[1] == pytest.approx([204, 44, 284, 124])


@pytest.mark.parametrize("seed", range(20))
def test_packed_regions_keep_their_shapes_and_lie_apart_inside_their_canvases(seed):
    rng, canvas = np.random.default_rng(seed), (640, 384)
    sizes, most = 32 * rng.integers(1, 25, (rng.integers(1, 33), 2)), rng.integers(1, 4)
    slots = pack(sizes.tolist(), canvas, most)
    boxes = np.array([(s.x, s.y, s.x + s.size[0], s.y + s.size[1]) for s in slots])
    canvases = np.array([slot.canvas for slot in slots])
    shared = geometry.intersections(boxes, boxes) * (canvases[:, None] == canvases)
    assert canvases.max() < most
    assert all(inside(box, geometry.whole(canvas)) for box in boxes)
    assert np.array_equal(shared, np.diag(geometry.areas(boxes)))
    scales = geometry.extents(boxes) / sizes
    assert (np.abs(scales[:, 0] - scales[:, 1]) <= 1 / sizes.min(1)).all()


@pytest.mark.parametrize("seed", range(20))
def test_whoever_is_too_small_for_the_overview_is_whole_in_a_tile(seed):
    rng, size = np.random.default_rng(seed), (416, 416)
    frame, scale = tuple(rng.integers(1300, 4000, 2).tolist()), rng.uniform(0.42, 0.5)
    views, side = tiles(frame, size, scale), 0.7 * SURE_IN_OVERVIEW * overview(frame, size).step[0]
    corners = rng.random((200, 2)) * np.subtract(frame, side)
    people = np.c_[corners, corners + side]
    assert np.any([~cut_by_tile(people, tile, frame) for tile in views], 0).all()
    assert 0.8 * scale <= 1 / views[0].step[0] <= 1


@pytest.mark.parametrize("frame", [(1920, 1080), (1080, 1920), (3840, 2160), (1768, 994), (1280, 720)])
def test_whoever_is_too_small_for_the_second_level_is_whole_in_a_strip(frame):
    levels = pyramid(frame, 544 / min(frame), 256)
    _, *strips = in_parts(levels)
    side = 0.9 * STRIP_OVERLAP * levels[0].crop.step[0]
    corners = np.random.default_rng(0).random((500, 2)) * np.subtract(frame, side)
    assert len(strips) == 2
    assert np.any([~cut_by_tile(np.c_[corners, corners + side], view.crop, frame) for (view,) in strips], 0).all()
