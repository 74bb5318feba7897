doc: Uses every feature of FlatBuffers tables.
imports: [features.yaml]
enums:
  Terrain: {type: i16, values: {land: 4, sea: {value: -1, doc: Also lakes.}}}
flatbuffers:
  root: Atlas
  identifier: ATLS
  structs:
    Border: {fields: {ends: array(2) Spot, shade: Shade}}
    Spot: {doc: In degrees., fields: {x: f32, y: f64}}
  tables:
    Atlas:
      fields:
        version: u64 = max(u64)
        places: repeated Place required
        picture: repeated u8
    Place:
      fields:
        name: {type: string key, doc: Unique.}
        terrain: Terrain = land
        height: optional f64
        population: u32 deprecated
        inhabited: bool = true
        scale: f32 = -2
        centre: Spot
        borders: repeated Border
        aliases: repeated string
        seen: repeated Terrain
        capital: Place
