bringup_model::rule! {
    /// The mapping file of an `openchami` component has a malformed cell, lacks a column, or is no CSV file.
    ///
    /// ## Why it matters
    /// SMD stores a malformed address without complaint, and the node then never boots. A row that can't be read would look
    /// like a server that was removed.
    ///
    /// ## What to do
    /// Correct the cell. In a spreadsheet, format the columns as text and save the sheet as CSV in UTF-8.
    pub INVALID_MAPPING = "invalid-mapping"
}
