"""The gallery: published experiments, run again through the public interface."""

from studies.gallery import (
    calls,
    coauthors,
    contacts,
    effects,
    flickr,
    msnbc,
    permits,
    sampling,
    sweeps,
    triples,
    tutorial,
    wikispeedia,
)

SECTIONS = {
    "CompTrails on simulated walks": [
        triples.SIZES,
        sweeps.BIAS,
        sweeps.ABSTRACTION,
        triples.LENGTHS,
        triples.DENSITIES,
        sweeps.DENSITY_GAP,
        sweeps.COMPONENTS,
        sampling.PAGE,
    ],
    "CompTrails on real data": [wikispeedia.HALVES, flickr.PAGE, coauthors.FIELDS, coauthors.HIDDEN],
    "The HypTrails tutorial": [tutorial.PRIOR, wikispeedia.EVIDENCE, tutorial.LISTENING],
    "Estimating and predicting": [effects.PAGE, calls.PAGE],
    "Other kinds of data": [contacts.PAGE, permits.PAGE, msnbc.PAGE],
}
PAGES = {page.name: page for pages in SECTIONS.values() for page in pages}
