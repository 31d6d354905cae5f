# yaml-language-server: $schema=../../schema/bundle.yaml
goal: Rename the field price to unit_price
downstream_bundles:
  - project: api
    goal: Serve the field as unit_price in product.json
    verify: grep -q unit_price product.json
  - project: web
    goal: Read unit_price in product.html
    depends_on: [api]
    verify: grep -q product.unit_price product.html
  - project: docs
    goal: Describe unit_price in fields.md
    depends_on: [api]
    verify: grep -q unit_price fields.md
