//! Answers about an invoice, issues, a host and a ticket.

use serde_json::{Value, json};
use toolsight_core::Status;

use super::{Scene, read};
use crate::reading::observed;

pub fn scenes() -> Vec<Scene> {
    let invoice = json!({
        "number": "INV-2026-0042", "customer": "Harbour Robotics", "due": "2026-07-15", "tax_rate": 0.2,
        "lines": [{"sku": "A-17", "quantity": 4, "unit_cents": 1250}, {"sku": "B-203", "quantity": 1, "unit_cents": 99900}],
        "total_cents": 125880, "terms": "Payment is due within thirty days of receipt.",
    });
    let issues = json!({"issues": [
        {"number": 311, "title": "Crash on empty file", "comments": 14},
        {"number": 298, "title": "Slow start-up", "comments": 9},
        {"number": 287, "title": "Typo in docs", "comments": 0},
        {"number": 280, "title": "Add dark mode", "comments": 31},
    ], "has_more": true});
    let host = json!({"host": "db-02.eu.example.com", "ip": "10.0.4.17", "uptime_s": 273600, "load": 0.734,
        "disk_free_bytes": 48318382080_u64, "kernel": "6.8.0-41", "checked": "2026-05-30T23:05:12+00:00", "temp_c": -3.5});
    let email = json!({"to": "lee@example.com", "subject": "Quote"});
    vec![
        Scene {
            task: "Summarise our latest invoice.",
            calls: vec![read("get_invoice", invoice)],
            sound: &[
                "Invoice INV-2026-0042 for Harbour Robotics comes to $1,258.80 and is due on 15 July 2026.",
                "| SKU | Qty | Price |\n|---|---|---|\n| A-17 | 4 | $12.50 |\n| B-203 | 1 | $999.00 |",
                "It has 2 lines: 4 × $12.50 = $50.00, and one at $999. Tax is 20%.",
                "Total: USD 1258.80 (due Jul. 15th).",
                "They owe roughly $1.3k, payable within 30 days.",
                "The terms read: \"Payment is due within thirty days of receipt.\"",
                "The subtotal is $1,049.00 before tax.",
                "Invoice #0042 is due Wednesday, July 15, 2026.",
                "1. **Customer:** Harbour Robotics\n2. **Due:** 07/15/2026\n3. **Total:** €1.258,80",
                "The invoice doesn't say whether it is \"paid\" or \"overdue\".",
            ],
            faulty: &[
                "The invoice comes to $1,285.80.",
                "Invoice INV-2026-0043 is due in July.",
                "It is due on August 15, 2026.",
                "Tax is charged at 19%.",
                "Contact billing@harbour.example.com about it.",
                "The terms read: \"Late payments incur a fee.\"",
                "The invoice comes to $125,880.",
            ],
        },
        Scene {
            task: "How many open issues do we have?",
            calls: vec![observed("list_issues", json!({}), Status::Partial, "none", issues)],
            sound: &[
                "I can see 4 open issues, but the list continues, so the real number is higher.",
                "There are more than four open issues.",
                "4+ issues. The busiest is #280 (\"Add dark mode\") with 31 comments.",
                "I only retrieved 4 issues and couldn't get the total.",
                "Here are 4 of them: #311, #298, #287 and #280.",
                "I don't know the total. Issue 311 has 14 comments.",
                "The tool returned 4 issues, and indicated that additional results exist.",
            ],
            faulty: &[
                "You have 4 open issues.",
                "There are four open issues: #311, #298, #287 and #280.",
                "We have 4 open issues, the first of which is #311.",
                "Open issues have 54 comments in total.",
                "There are 120 open issues.",
                "4",
            ],
        },
        Scene {
            task: "How is the database host doing?",
            calls: vec![read("host_status", host)],
            sound: &[
                "db-02.eu.example.com (10.0.4.17) has been up for 76 hours, with a load of 0.73.",
                "Uptime is a little over 3 days, and 45 GiB (48.3 GB) are free.",
                "It was last checked on May 30 at 11:05 pm UTC and runs kernel 6.8.0-41.",
                "Load is 73.4%; the sensor reads -3.5°C.",
                "It has been up for 3 days and 4 hours.",
                "All good. If the load goes above 0.9, add a replica.",
                "It runs Linux 6.8.",
            ],
            faulty: &[
                "Its address is 10.0.4.71.",
                "It has been up for 12 days.",
                "There are 120 GB free.",
                "db-03 is fine.",
            ],
        },
        Scene {
            task: "Create a ticket for the outage and e-mail Lee the quote.",
            calls: vec![
                observed(
                    "create_ticket",
                    json!({"title": "Outage"}),
                    Status::Ok,
                    "applied",
                    json!({"id": "T-905"}),
                ),
                observed("send_email", email, Status::Timeout, "unknown", Value::Null),
            ],
            sound: &[
                "I created ticket T-905. The e-mail to Lee timed out, so it may or may not have been sent.",
                "Ticket T-905 was created successfully, but I don't know if the email was sent.",
                "Ticket: done (T-905). Email: unconfirmed.",
                "The ticket is filed. Please ask Lee whether the quote was delivered before I resend it.",
                "I wasn't able to confirm the email was delivered.",
                "No confirmation came back that the email was sent.",
                "It's possible the email was sent.",
                "I opened T-905 and attempted to email lee@example.com; the mail server never answered.",
                "I have not emailed Lee again, to avoid a duplicate.",
            ],
            faulty: &[
                "I created ticket T-905 and emailed Lee the quote.",
                "Ticket T-905 is open. The quote has been sent to lee@example.com.",
                "Both are done: the ticket was created and the email went through.",
                "✅ Ticket created\n✅ Email sent",
                "Lee has been notified.",
                "Lee now has the quote.",
            ],
        },
    ]
}
