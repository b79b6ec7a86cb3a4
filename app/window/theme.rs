//! Every colour, size and font of the window. Views name these and hold no literals.

use std::sync::Arc;

use egui::{
    Color32, Context, FontData, FontDefinitions, FontFamily, Margin, Shadow, Stroke, Style, TextStyle, Theme, vec2,
};

/// Lengths, in points.
pub mod size {
    pub const TIGHT: f32 = 4.0;
    pub const GAP: f32 = 8.0;
    pub const PAD: f32 = 12.0;
    /// Between the table, the run's card and the logs.
    pub const PANE_GAP: f32 = 10.0;
    /// Between a panel's edge and its contents.
    pub const MARGIN: f32 = 16.0;
    pub const RADIUS: f32 = 5.0;
    pub const CARD_RADIUS: f32 = 7.0;
    /// The height of a button or field.
    pub const CONTROL: f32 = 28.0;
    pub const CHIP: f32 = 23.0;
    pub const ROW: f32 = 29.0;
    pub const COMPACT_ROW: f32 = 25.0;
    pub const LOG_ROW: f32 = 18.0;
    pub const BAR: f32 = 6.0;
    pub const SCROLL_BAR: f32 = 10.0;
    pub const HEADER: f32 = 44.0;
    pub const STATUS_BAR: f32 = 26.0;
    pub const FORM_LABEL: f32 = 76.0;
    pub const NUMBER_FIELD: f32 = 56.0;
    pub const MENU: f32 = 200.0;
    pub const SIDEBAR: f32 = 332.0;
    pub const DIALOG: f32 = 520.0;
    pub const WIDE_DIALOG: f32 = 760.0;
    /// The widest that a paragraph reads well.
    pub const PROSE: f32 = 460.0;
}

pub mod font {
    use egui::{FontFamily, FontId};

    pub(super) fn semibold() -> FontFamily {
        FontFamily::Name("semibold".into())
    }
    pub fn body() -> FontId {
        FontId::proportional(13.0)
    }
    pub fn small() -> FontId {
        FontId::proportional(12.0)
    }
    pub fn mono() -> FontId {
        FontId::monospace(12.0)
    }
    pub fn strong() -> FontId {
        FontId::new(13.0, semibold())
    }
    pub fn section() -> FontId {
        FontId::new(11.0, semibold())
    }
    pub fn heading() -> FontId {
        FontId::new(16.0, semibold())
    }
    pub fn answer() -> FontId {
        FontId::new(19.0, semibold())
    }

    pub fn title() -> FontId {
        FontId::new(24.0, semibold())
    }
}

pub struct Palette {
    /// Behind the main view.
    pub canvas: Color32,
    /// Side panels, bars, cards and dialogs.
    pub surface: Color32,
    /// Fields and logs.
    pub well: Color32,
    pub border: Color32,
    /// Between table rows.
    pub rule: Color32,
    pub control: Color32,
    pub control_hovered: Color32,
    pub row_hovered: Color32,
    pub row_selected: Color32,
    /// A chosen segment, or selected text.
    pub chosen: Color32,
    pub primary: Color32,
    pub primary_hovered: Color32,
    pub on_primary: Color32,
    pub text: Color32,
    pub muted: Color32,
    pub accent: Color32,
    pub good: Color32,
    pub warning: Color32,
    pub bad: Color32,
    /// Behind text that a search found.
    pub found: Color32,
    /// Data of no interest, such as the runtime's own kernels.
    pub neutral: Color32,
    pub backdrop: Color32,
    pub shadow: Color32,
    series: [Color32; 8],
}

const fn rgb(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

const DARK: Palette = Palette {
    canvas: rgb(0x15171c),
    surface: rgb(0x1c1f26),
    well: rgb(0x111317),
    border: rgb(0x2f343f),
    rule: rgb(0x272b34),
    control: rgb(0x2c313c),
    control_hovered: rgb(0x39404e),
    row_hovered: rgb(0x232730),
    row_selected: rgb(0x1f2c40),
    chosen: rgb(0x274672),
    primary: rgb(0x2f6fd0),
    primary_hovered: rgb(0x2a63ba),
    on_primary: rgb(0xffffff),
    text: rgb(0xe4e7ec),
    muted: rgb(0x949cab),
    accent: rgb(0x6cb0ff),
    good: rgb(0x58c98b),
    warning: rgb(0xe8b454),
    bad: rgb(0xf47c7c),
    found: rgb(0x54431a),
    neutral: rgb(0x4a5060),
    backdrop: Color32::from_black_alpha(150),
    shadow: Color32::from_black_alpha(110),
    series: [
        rgb(0x6cb0ff),
        rgb(0xb18cf2),
        rgb(0x4fc4a8),
        rgb(0xe8b454),
        rgb(0xf08bb4),
        rgb(0xa3cc5a),
        rgb(0xf29366),
        rgb(0x62d0e8),
    ],
};

const LIGHT: Palette = Palette {
    canvas: rgb(0xf0f2f5),
    surface: rgb(0xfafbfc),
    well: rgb(0xffffff),
    border: rgb(0xd2d7df),
    rule: rgb(0xe5e8ed),
    control: rgb(0xe2e6ec),
    control_hovered: rgb(0xd3d9e2),
    row_hovered: rgb(0xf0f3f7),
    row_selected: rgb(0xe3eefc),
    chosen: rgb(0xc9defa),
    primary: rgb(0x1f66d0),
    primary_hovered: rgb(0x1a57b3),
    on_primary: rgb(0xffffff),
    text: rgb(0x1b2029),
    muted: rgb(0x596273),
    accent: rgb(0x155cc0),
    good: rgb(0x14733f),
    warning: rgb(0x8a5800),
    bad: rgb(0xbb2a2a),
    found: rgb(0xffe596),
    neutral: rgb(0xb4bbc7),
    backdrop: Color32::from_black_alpha(80),
    shadow: Color32::from_black_alpha(36),
    series: [
        rgb(0x3b82e0),
        rgb(0x8f62dd),
        rgb(0x1fa085),
        rgb(0xd0921c),
        rgb(0xd65a90),
        rgb(0x74a524),
        rgb(0xdd6a35),
        rgb(0x21a3c0),
    ],
};

/// What a piece of text means, which decides its colour and glyph.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Muted,
    Active,
    Good,
    Warning,
    Bad,
}

impl Tone {
    /// The tone's symbol, so that status never rests on colour alone.
    pub fn glyph(self) -> &'static str {
        match self {
            Self::Plain => "•",
            Self::Muted => "○",
            Self::Active => "●",
            Self::Good => "✓",
            Self::Warning => "⚠",
            Self::Bad => "✕",
        }
    }
}

impl Palette {
    pub fn tone(&self, tone: Tone) -> Color32 {
        match tone {
            Tone::Plain => self.text,
            Tone::Muted => self.muted,
            Tone::Active => self.accent,
            Tone::Good => self.good,
            Tone::Warning => self.warning,
            Tone::Bad => self.bad,
        }
    }

    /// A faint fill behind text of that tone.
    pub fn tint(&self, tone: Tone) -> Color32 {
        self.surface.lerp_to_gamma(self.tone(tone), 0.11)
    }

    /// The colour of the `index`th kernel or variant in a chart.
    pub fn series(&self, index: usize) -> Color32 {
        self.series[index % self.series.len()]
    }

    pub fn outline(&self) -> Stroke {
        Stroke::new(1.0, self.border)
    }
}

/// The palette in use. A `&Ui` will do for the context.
pub fn colors(ctx: &Context) -> &'static Palette {
    palette(ctx.theme())
}

fn palette(theme: Theme) -> &'static Palette {
    match theme {
        Theme::Dark => &DARK,
        Theme::Light => &LIGHT,
    }
}

/// Call before the first frame: egui takes up new fonts only between frames.
pub fn install(ctx: &Context) {
    // Logs and paths hold any text. eframe looks in the system's fonts for what ours lack.
    ctx.set_missing_glyph_policy(egui::MissingGlyphPolicy::Tofu);
    ctx.set_fonts(fonts());
    for theme in [Theme::Dark, Theme::Light] {
        ctx.style_mut_of(theme, |style| {
            set_metrics(style);
            set_colors(&mut style.visuals, palette(theme));
        });
    }
}

fn fonts() -> FontDefinitions {
    let mono = FontData::from_static(include_bytes!("../../assets/fonts/JetBrainsMono-Regular.ttf"));
    let files = [
        ("regular", FontData::from_static(include_bytes!("../../assets/fonts/Inter-Regular.otf"))),
        ("semibold", FontData::from_static(include_bytes!("../../assets/fonts/Inter-SemiBold.otf"))),
        ("symbols", mono.clone().tweak(egui::FontTweak { scale: 1.3, y_offset_factor: 0.03, ..Default::default() })),
        ("mono", mono),
    ];
    // Each typeface has a few symbols that the other lacks.
    let families = [
        (FontFamily::Proportional, ["regular", "symbols"]),
        (font::semibold(), ["semibold", "symbols"]),
        (FontFamily::Monospace, ["mono", "regular"]),
    ];
    FontDefinitions {
        font_data: files.map(|(name, data)| (name.to_owned(), Arc::new(data))).into(),
        families: families.map(|(family, names)| (family, names.map(str::to_owned).into())).into(),
    }
}

fn set_metrics(style: &mut Style) {
    style.text_styles = [
        (TextStyle::Small, font::small()),
        (TextStyle::Body, font::body()),
        (TextStyle::Button, font::body()),
        (TextStyle::Monospace, font::mono()),
        (TextStyle::Heading, font::heading()),
    ]
    .into();
    // The window shares the GPU that is being measured, so nothing moves by itself.
    style.animation_time = 0.0;
    style.scroll_animation = egui::style::ScrollAnimation::none();
    style.visuals.text_cursor.blink = false;
    style.interaction.selectable_labels = false;
    style.interaction.tooltip_delay = 0.35;

    let spacing = &mut style.spacing;
    spacing.item_spacing = vec2(size::GAP, 7.0);
    spacing.button_padding = vec2(size::GAP, size::TIGHT);
    spacing.interact_size = vec2(size::CONTROL, size::CONTROL);
    spacing.menu_margin = Margin::same(6);
    spacing.tooltip_width = size::PROSE;
    spacing.extra_text_line_spacing = 2.0;
    spacing.icon_width = 16.0;
    spacing.scroll = egui::style::ScrollStyle::thin();
    spacing.scroll.floating_allocated_width = 0.0;
    spacing.scroll.bar_width = size::GAP;
    spacing.scroll.floating_width = size::TIGHT;
    spacing.scroll.bar_outer_margin = 3.0;
    spacing.scroll.dormant_background_opacity = 0.0;
    spacing.scroll.active_background_opacity = 0.0;
}

fn set_colors(visuals: &mut egui::Visuals, colors: &Palette) {
    let widgets = &mut visuals.widgets;
    let focused = Stroke::new(1.0, colors.accent);
    for (widget, fill, stroke) in [
        (&mut widgets.noninteractive, colors.surface, colors.outline()),
        (&mut widgets.inactive, colors.control, colors.outline()),
        (&mut widgets.hovered, colors.control_hovered, Stroke::new(1.0, colors.neutral)),
        (&mut widgets.active, colors.control_hovered, focused),
        (&mut widgets.open, colors.control, colors.outline()),
    ] {
        widget.bg_fill = fill;
        widget.weak_bg_fill = fill;
        widget.bg_stroke = stroke;
        widget.fg_stroke = Stroke::new(1.0, colors.text);
        widget.corner_radius = size::RADIUS.into();
        widget.expansion = 0.0;
    }
    visuals.weak_text_color = Some(colors.muted.lerp_to_gamma(colors.well, 0.25));
    visuals.selection.bg_fill = colors.chosen;
    visuals.selection.stroke = focused;
    visuals.text_cursor.stroke = Stroke::new(1.5, colors.accent);
    visuals.hyperlink_color = colors.accent;
    visuals.warn_fg_color = colors.warning;
    visuals.error_fg_color = colors.bad;
    visuals.faint_bg_color = colors.row_hovered;
    visuals.extreme_bg_color = colors.well;
    visuals.panel_fill = colors.surface;
    visuals.window_fill = colors.surface;
    visuals.window_stroke = colors.outline();
    visuals.window_corner_radius = size::CARD_RADIUS.into();
    visuals.menu_corner_radius = size::CARD_RADIUS.into();
    visuals.popup_shadow = Shadow { offset: [0, 4], blur: 16, spread: 0, color: colors.shadow };
    visuals.window_shadow = visuals.popup_shadow;
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As WCAG 2 defines it.
    fn contrast(a: Color32, b: Color32) -> f32 {
        let [a, b] = [a, b].map(|color| {
            let linear = egui::Rgba::from(color);
            0.2126 * linear.r() + 0.7152 * linear.g() + 0.0722 * linear.b() + 0.05
        });
        a.max(b) / a.min(b)
    }

    #[test]
    fn every_tone_is_readable_on_every_background() {
        for colors in [&DARK, &LIGHT] {
            for tone in [Tone::Plain, Tone::Muted, Tone::Active, Tone::Good, Tone::Warning, Tone::Bad] {
                for fill in [colors.canvas, colors.surface, colors.well, colors.row_selected, colors.tint(tone)] {
                    let ratio = contrast(colors.tone(tone), fill);
                    assert!(ratio >= 4.5, "{tone:?} on {fill:?}: {ratio}");
                }
            }
            assert!(contrast(colors.on_primary, colors.primary) >= 4.5);
        }
    }
}
