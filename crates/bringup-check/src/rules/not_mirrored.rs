use bringup_model::Finding;
use bringup_model::image::is_in_mirror;
use bringup_plan::Plan;
use bringup_plan::images::ImageUse;

use super::Check;
use crate::findings::Findings;
use crate::forecast::Forecast;

bringup_model::rule! {
    /// The stack has an `imageMirror`, and an object still names an image outside it.
    ///
    /// ## Why it matters
    /// A node without internet access can't pull the image. Either the mirror has no entry for its registry, or the
    /// name is in a place that bringup doesn't rewrite, such as an operator's configuration file. bringup can't detect
    /// image names that are compiled into an operator.
    ///
    /// ## What to do
    /// Add the registry to `imageMirror`, set the name in the chart's values or by a patch, or list the field under
    /// `scheduling.kinds`.
    pub NOT_MIRRORED = "not-mirrored"
}

pub(super) static CHECK: Check = Check::new(check);

fn check(forecast: &Forecast, findings: &mut Findings) {
    find(forecast.plan).into_iter().for_each(|finding| findings.add(finding));
}

pub fn find(plan: &Plan) -> Vec<Finding> {
    let mirror = &plan.stack.image_mirror;
    if mirror.is_empty() {
        return Vec::new();
    }
    let pulled = plan.images().into_iter().filter_map(|(image, uses)| {
        let place = uses.into_iter().find(|place| super::missing_image::is_pulled(&image, place))?;
        Some((image, place))
    });
    let mut all = plan.mentioned_images();
    all.extend(pulled);
    let report = |(image, ImageUse { item, path, .. }): (String, ImageUse)| {
        let help = match bringup_model::image::mirrored(mirror, &image) {
            Some(name) => format!("change it to `{name}` in the chart's values or with a patch"),
            None => "add its registry to `imageMirror`".to_owned(),
        };
        NOT_MIRRORED.warning(format!("the image `{image}` is not mirrored")).at(item, &path, "").help(help)
    };
    all.into_iter().filter(|(image, _)| !is_in_mirror(mirror, image)).map(report).collect()
}
