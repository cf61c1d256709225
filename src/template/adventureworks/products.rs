//! The catalogue: categories, models, and each model in its colours and sizes.

use std::io;
use std::path::Path;

use super::{Export, Sheet, date, export_date, money};
use crate::template::dice::{Dice, Purpose};

const FIRST_ID: u32 = 700;
const DAYS_BETWEEN_PRICES: u32 = 90;
const DEPARTMENTS: [&str; 4] = ["Bikes", "Components", "Clothing", "Accessories"];
const FRAME: &[&str] = &["48", "52", "56", "60"];
const BODY: &[&str] = &["S", "M", "L", "XL"];
const NONE: &[&str] = &[""];

struct Category {
    name: &'static str,
    department: &'static str,
    grams: u32,
    colours: &'static [&'static str],
    sizes: &'static [&'static str],
    /// Each with its price in dollars.
    models: &'static [(&'static str, u64)],
}

/// The best sellers come first.
#[rustfmt::skip]
const CATEGORIES: [Category; 14] = [
    Category { name: "Tires and Tubes", department: "Accessories", grams: 280, colours: NONE,
        sizes: NONE, models: &[("Everyday Tube", 7), ("Slick 28 Tire", 39), ("Talon Tire", 54)] },
    Category { name: "Road Bikes", department: "Bikes", grams: 8_400, colours: &["Red", "Black"],
        sizes: FRAME, models: &[("Swift 300", 890), ("Swift 500", 1_650), ("Aero 900", 3_400)] },
    Category { name: "Helmets", department: "Accessories", grams: 310, colours: &["White", "Blue"],
        sizes: &["M", "L"], models: &[("Breeze Helmet", 59), ("Enduro Helmet", 119)] },
    Category { name: "Mountain Bikes", department: "Bikes", grams: 13_100,
        colours: &["Green", "Silver"], sizes: FRAME,
        models: &[("Ridge 200", 760), ("Ridge 600", 1_480), ("Summit 800", 2_950)] },
    Category { name: "Jerseys", department: "Clothing", grams: 0, colours: &["Yellow", "Navy"],
        sizes: BODY, models: &[("Club Jersey", 55), ("Merino Jersey", 98)] },
    Category { name: "Lights", department: "Accessories", grams: 95, colours: NONE, sizes: NONE,
        models: &[("Beacon Headlight", 45), ("Ember Taillight", 24)] },
    Category { name: "Electric Bikes", department: "Bikes", grams: 21_500,
        colours: &["Grey", "Blue"], sizes: &["M", "L"],
        models: &[("Volt Commuter", 2_200), ("Volt Cargo", 3_900)] },
    Category { name: "Gloves", department: "Clothing", grams: 0, colours: &["Black"], sizes: BODY,
        models: &[("Summer Gloves", 26), ("Winter Gloves", 44)] },
    Category { name: "Touring Bikes", department: "Bikes", grams: 12_300,
        colours: &["Blue", "Sand"], sizes: FRAME,
        models: &[("Wayfarer 1", 980), ("Wayfarer 3", 1_850)] },
    Category { name: "Wheels", department: "Components", grams: 860, colours: &["Black"],
        sizes: NONE, models: &[("Alloy Wheel", 140), ("Carbon Wheel", 620)] },
    Category { name: "Saddles", department: "Components", grams: 260, colours: &["Black", "Brown"],
        sizes: NONE, models: &[("Century Saddle", 68), ("Race Saddle", 135)] },
    Category { name: "Jackets", department: "Clothing", grams: 0, colours: &["Orange", "Black"],
        sizes: BODY, models: &[("Squall Jacket", 129)] },
    Category { name: "Brakes", department: "Components", grams: 390, colours: &["Silver"],
        sizes: NONE, models: &[("Rim Brake Set", 62), ("Disc Brake Set", 175)] },
    Category { name: "Frames", department: "Components", grams: 1_450, colours: &["Red", "Black"],
        sizes: FRAME, models: &[("Steel Frame", 430), ("Carbon Frame", 1_290)] },
];

pub(super) struct Product {
    pub id: u32,
    /// What a shop paid in the opening year.
    pub cents: u64,
}

/// Writes the three files, and gives the products of each category.
pub(super) fn write(export: Export, folder: &Path) -> io::Result<Vec<Vec<Product>>> {
    let mut categories =
        Sheet::create(folder, "ProductCategory", "ProductCategoryID,ParentProductCategoryID,Name")?;
    let mut models =
        Sheet::create(folder, "ProductModel", "ProductModelID,Name,CatalogDescription")?;
    let mut products = Sheet::create(
        folder,
        "Product",
        "ProductID,Name,ProductNumber,Color,StandardCost,ListPrice,Size,Weight,ProductCategoryID,\
         ProductModelID,SellStartDate,SellEndDate,DiscontinuedDate,ThumbNailPhoto,\
         ThumbnailPhotoFileName",
    )?;
    let mut dice = Dice::new(Purpose::Product, 0, 0);
    for (id, name) in (1..).zip(DEPARTMENTS) {
        categories.row(&[&id, &"", &name], &dice.guid(), date(0))?;
    }
    let (mut model_id, mut id) = (0, FIRST_ID);
    let mut catalogue = Vec::new();
    for (category_id, category) in (DEPARTMENTS.len() + 1..).zip(&CATEGORIES) {
        let parent =
            1 + DEPARTMENTS.iter().take_while(|name| **name != category.department).count();
        categories.row(&[&category_id, &parent, &category.name], &dice.guid(), date(0))?;
        let mut range = Vec::new();
        for (model, dollars) in category.models {
            model_id += 1;
            let blurb = match category.department {
                "Bikes" => format!("The \"{model}\", built by hand.\nFive years' warranty."),
                _ => String::new(),
            };
            models.row(&[&model_id, model, &blurb], &dice.guid(), date(0))?;
            let sized = |colour| category.sizes.iter().map(move |size| (colour, *size));
            for (colour, size) in category.colours.iter().copied().flat_map(sized) {
                id += 1;
                let name = format!("{model} {colour}, {size}");
                let name = name.trim_end_matches([',', ' ']);
                let code: String = category.name.to_uppercase().chars().take(2).collect();
                let number = format!("{code}-{model_id:02}{id}");
                let (rises, day) = export.revision(DAYS_BETWEEN_PRICES, id * 7);
                let cost = money(dollars * u64::from(dice.between(38..=46)));
                let price = money(dollars * u64::from(100 + 2 * rises) - 1);
                let grams = category.grams * dice.between(92..=108) / 100;
                let weight = if grams == 0 { String::new() } else { grams.to_string() };
                let photo = format!("{}.gif", number.to_lowercase());
                products.row(
                    &[
                        &id,
                        &name,
                        &number,
                        &colour,
                        &cost,
                        &price,
                        &size,
                        &weight,
                        &category_id,
                        &model_id,
                        &date(0),
                        &"",
                        &"",
                        &"",
                        &photo,
                    ],
                    &dice.guid(),
                    day.map_or(date(0), export_date),
                )?;
                range.push(Product { id, cents: dollars * 62 });
            }
        }
        catalogue.push(range);
    }
    [categories, models, products].into_iter().try_for_each(Sheet::finish)?;
    Ok(catalogue)
}
