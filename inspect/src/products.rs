//! Whether each product of tiles is on the matrix units, and if not, why.

use crate::build::Build;
use crate::html::Html;
use crate::listing::left_out;
use crate::sources::Numbering;

const MOST_ROWS: usize = 1000;

pub(crate) fn show(builds: &[Build<'_>; 2], numbering: &Numbering<'_>) -> Html {
    let targets =
        builds.each_ref().map(|it| it.outcome.as_ref().ok().map(|(_, code)| &code.plan().tile_products));
    let Some(products) = targets.into_iter().flatten().next() else {
        return Html::note("Both targets refuse the kernel.");
    };
    if products.is_empty() {
        return Html::note("The kernel has none.");
    }
    let rows = products.iter().enumerate().take(MOST_ROWS).map(|(position, product)| {
        let (line, [m, n, k]) = (product.position.map(|it| numbering.of_position(it)), product.shape);
        let fates =
            targets.map(|products| match products.and_then(|it| it.get(position)).map(|it| it.plainly) {
                None => Html::text("refused"),
                Some(None) => Html::text("on matrix units"),
                Some(Some(reason)) => Html::prose(&format!("not on matrix units, since {reason}")),
            });
        let label = line.map(|line| numbering.sources.label(line)).unwrap_or_default();
        let what = Html::text(format_args!("{m} × {k} by {k} × {n}, ")) + Html::code(product.element);
        Html::cells([Html::text(label), what].into_iter().chain(fates))
            .for_lines("tr", line.map(|line| [line; 2]))
    });
    Html::table(&["Line", "Product", "PTX", "WGSL"], rows.collect())
        + left_out(products.len(), MOST_ROWS, "products")
}
