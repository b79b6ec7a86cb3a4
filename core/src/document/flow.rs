//! Blocks from left to right, with arrows between them that carry words.

/// Places are in points, in a picture of `size` whose origin is at the top left.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Flow {
    pub name: String,
    pub size: [f32; 2],
    pub nodes: Vec<FlowNode>,
    pub arrows: Vec<FlowArrow>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct FlowNode {
    pub name: String,
    /// Its top left and bottom right corners.
    pub corners: [[f32; 2]; 2],
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct FlowArrow {
    pub from: String,
    pub to: String,
    pub above: String,
    pub below: Vec<String>,
    /// How much of it is filled, from 0 to 1.
    pub share: Option<f64>,
    pub is_marked: bool,
    /// [`Flow::of`] works these out.
    pub ends: [[f32; 2]; 2],
}

impl Flow {
    /// Each arrow starts at the first one's block, or where an earlier one ends. Those from one block lie one below another.
    pub fn of(name: &str, mut arrows: Vec<FlowArrow>) -> Self {
        const NODE_WIDTH: f32 = 64.0;
        const ARROW_LENGTH: f32 = 168.0;
        const LANE: f32 = 72.0;
        let mut nodes: Vec<FlowNode> = Vec::new();
        let mut tails: Vec<String> = Vec::new();
        for arrow in &mut arrows {
            let top = LANE * tails.iter().filter(|tail| **tail == arrow.from).count() as f32;
            tails.push(arrow.from.clone());
            // Makes the block, or lets it reach down to this arrow, and gives its right side.
            let mut reach = |name: &str, left: f32| {
                if nodes.iter().all(|node| node.name != name) {
                    nodes.push(FlowNode {
                        name: name.to_owned(),
                        corners: [[left, top + 4.0], [left + NODE_WIDTH, 0.0]],
                    });
                }
                let [right, bottom] = &mut nodes.iter_mut().rfind(|node| node.name == name)?.corners[1];
                *bottom = bottom.max(top + LANE - 4.0);
                Some(*right)
            };
            let start = reach(&arrow.from, 0.0).unwrap_or_default();
            reach(&arrow.to, start + ARROW_LENGTH);
            arrow.ends = [start + 4.0, start + ARROW_LENGTH - 4.0].map(|x| [x, top + 28.0]);
        }
        let size = [0, 1].map(|axis| nodes.iter().map(|node| node.corners[1][axis] + 4.0).fold(0.0, f32::max));
        Self { name: name.to_owned(), size, nodes, arrows }
    }
}
