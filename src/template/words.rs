//! Names of people and places, as lists with commas for the dice to pick from.

pub(super) const WOMEN: &str = "Amara, Beatriz, Chloe, Dana, Elena, Fatima, Grace, Hana, Ingrid, Julia, \
    Keiko, Leila, Maya, Nadia, Olivia, Priya, Rosa, Sofia, Tessa, Wei, Yasmin, Zoë";
pub(super) const MEN: &str = "Aaron, Bruno, Carlos, Daniel, Emeka, Felix, Gavin, Hugo, Isaac, José, Kenji, \
    Liam, Marcus, Nikhil, Omar, Pavel, Quentin, Rafael, Samuel, Tomas, Victor, Wesley";
pub(super) const SURNAMES: &str = "Abbott, Alvarez, Bennett, Brooks, Castillo, Chen, Dalton, Dubois, \
    Eriksen, Fischer, Foster, Gallagher, Gupta, Haddad, Hayes, Ibarra, Jensen, Kaplan, Kim, \
    Kowalski, Larsen, Lindqvist, MacLeod, Mendes, Moreau, Nakamura, Nguyen, Novak, O'Brien, \
    Okafor, Patel, Quinn, Ramirez, Rossi, Sandoval, Silva, Tanaka, Thornton, Vargas, Whitaker";
pub(super) const LANDMARKS: &str = "Alder, Aspen, Bayside, Birch, Bridge, Canyon, Cedar, Chestnut, Copper, \
    Foothill, Fox Run, Granite, Harbor, Hawthorn, Heron, Highland, Juniper, Lakeview, Larch, \
    Maple, Meadow, Mill, Northgate, Orchard, Pioneer, Prairie, Quarry, Redwood, Ridge, \
    Riverside, Sequoia, Summit, Sycamore, Timber, Union, Valley, Westfield, Willow";
