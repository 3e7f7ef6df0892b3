//! From a direction to a point on a cube. The faces are +x, -x, +y, -y, +z and -z, in that order.

/// For each face, the axis of the direction that runs across it and the one that runs down it, with their signs.
const FACES: [[(usize, i8); 2]; 6] = [
    [(2, -1), (1, -1)],
    [(2, 1), (1, -1)],
    [(0, 1), (2, 1)],
    [(0, 1), (2, -1)],
    [(0, 1), (1, -1)],
    [(0, -1), (1, -1)],
];

/// The direction, scaled so that it ends on the cube from -1 to 1.
fn onto_cube(direction: [f32; 3]) -> [f32; 3] {
    let longest = direction.map(f32::abs).into_iter().fold(f32::NAN, f32::max);
    let scale = Some(longest.recip()).filter(|scale| !scale.is_subnormal());
    direction.map(|part| part * scale.unwrap_or(0.0))
}

/// The face of the longest axis. A tie goes to the later one, and a NaN is the shortest.
fn face_of(point: [f32; 3]) -> usize {
    let length = |axis: usize| point[axis].abs().max(-1.0);
    let axis = [1, 2].into_iter().fold(0, |best, axis| {
        if length(axis) >= length(best) {
            axis
        } else {
            best
        }
    });
    2 * axis + usize::from(point[axis] < 0.0)
}

/// The face that a direction points at, and where on it, from 0 to 1.
pub fn project(direction: [f32; 3]) -> (u32, [f64; 2]) {
    let point = onto_cube(direction);
    let face = face_of(point);
    let place = FACES[face].map(|(axis, sign)| match point[axis] {
        along if along.is_nan() || along.abs() < f32::MIN_POSITIVE => 0.5,
        // However small, it decides on which side of the middle the point is.
        along => (f64::from(along.abs().max(1e-12).copysign(along)) * f64::from(sign) + 1.0) / 2.0,
    });
    (face as u32, place)
}

/// How far a direction's point moves on its face, in face widths, when `step` is added to it.
pub fn step_on_face(direction: [f32; 3], step: [f32; 3]) -> [f32; 3] {
    let from = onto_cube(direction);
    let to = onto_cube([0, 1, 2].map(|axis| direction[axis] + step[axis]));
    let (face, moved) = (face_of(from), |axis: usize| to[axis] - from[axis]);
    let [across, down] = FACES[face].map(|(axis, _)| {
        // On the next face, the way goes on along what was this face's own axis.
        let beyond = if face_of(to) / 2 == axis {
            moved(face / 2).abs()
        } else {
            0.0
        };
        (moved(axis) + beyond.copysign(moved(axis))) / 2.0
    });
    [across, down, 0.0]
}

/// The texel of the next face that lies where a column or a row is just beyond its own face. Where both
/// are, there is none, and the column decides.
pub fn across_edge([x, y, slice]: [i64; 3], side: i64) -> [i64; 3] {
    let is_outside = |at: i64| !(0..side).contains(&at);
    if !is_outside(x) && !is_outside(y) {
        return [x, y, slice];
    }
    // In half texels from the cube's centre, so that a face is at `side` and its last texel at `side - 1`.
    let (face, mut point) = (slice as usize % 6, [0; 3]);
    point[face / 2] = if face % 2 == 0 { side - 1 } else { 1 - side };
    let y = if is_outside(x) {
        y.clamp(0, side - 1)
    } else {
        y
    };
    for (at, (axis, sign)) in [x, y].into_iter().zip(FACES[face]) {
        point[axis] = (2 * at + 1 - side) * i64::from(sign);
    }
    let next = face_of(point.map(|part| part as f32));
    let [x, y] = FACES[next].map(|(axis, sign)| (point[axis] * i64::from(sign) + side - 1) / 2);
    [x, y, slice - face as i64 + next as i64]
}
