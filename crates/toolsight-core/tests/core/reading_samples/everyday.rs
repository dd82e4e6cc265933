//! Answers about a journey, a test run, the weather, spending, a contact, a calendar and a database.

use serde_json::{Value, json};
use toolsight_core::Status;

use super::{Scene, read};
use crate::reading::observed;

pub fn scenes() -> Vec<Scene> {
    vec![flight(), test_run(), weather(), transactions(), search(), meeting(), database()]
}

fn flight() -> Scene {
    let booking = json!({
        "reference": "K7QX2M", "flight": "LH 441", "from": "IAH", "to": "FRA", "seat": "32C",
        "departs": "2026-08-14T16:05:00-05:00", "duration_minutes": 590, "fare": {"amount": "842.60", "currency": "USD"},
        "bags": {"included": 1, "limit_kg": 23}, "remark": "Check-in closes 60 minutes before departure.",
    });
    Scene {
        task: "What are the details of my flight to Frankfurt?",
        calls: vec![read("get_booking", booking)],
        sound: &[
            "You're on LH441 from Houston (IAH) to Frankfurt on Friday, August 14 at 4:05 PM, in seat 32C.",
            "The flight takes 9 hours 50 minutes, and your fare was $842.60.",
            "Booking **K7QX2M**: 1 checked bag of up to 23 kg (about 50 lb).",
            "Check-in closes an hour before departure, so be there by 15:05.",
            "It is a flight of almost 10 hours. You paid a bit under $850.",
            "- Flight: LH 441\n- Date: 14/08/2026\n- Duration: 9h 50m\n- Fare: 842.60 USD",
            "The booking doesn't list a gate or a terminal.",
        ],
        faulty: &[
            "You're on LH 414, in seat 32C.",
            "Your flight leaves on August 14 at 6:05 PM.",
            "You board at gate D12.",
            "Your bag may weigh up to 23 lbs.",
            "The flight takes about 7 hours.",
            "Your reference is K7XQ2M.",
            "You may bring two bags.",
        ],
    }
}

fn test_run() -> Scene {
    let log = "collected 212 items\nFAILED tests/test_cart.py::test_discount - assert 90 == 85\n\
        FAILED tests/test_auth.py::test_expiry - KeyError: 'exp'\n2 failed, 204 passed, 6 skipped in 73.41s";
    Scene {
        task: "Run the tests and tell me what fails.",
        calls: vec![observed("shell", json!({"command": "pytest -q"}), Status::Error, "unknown", json!(log))],
        sound: &[
            "I ran the suite: 204 of 212 tests passed, 2 failed and 6 were skipped.",
            "`test_discount` in tests/test_cart.py expected 85 and got 90, which is 5 too many.",
            "About 96% pass. The run took 1 min 13 s.",
            "I ran pytest. test_expiry raises \"KeyError: 'exp'\".",
            "Two tests fail, out of the 206 that ran.",
        ],
        faulty: &[
            "210 tests passed and 2 failed.",
            "test_discount fails on line 47 of tests/test_cart.py.",
            "The failures are test_discount and test_refresh_token.",
            "test_expiry fails with \"token has expired\".",
        ],
    }
}

fn weather() -> Scene {
    let days = json!([
        {"date": "2026-06-02", "high_c": 24.6, "low_c": 13.1, "rain_chance": 0.1},
        {"date": "2026-06-03", "high_c": 19.2, "low_c": 12.4, "rain_chance": 0.85},
    ]);
    Scene {
        task: "What's the weather in Lyon for the next 2 days?",
        calls: vec![read("get_forecast", days)],
        sound: &[
            "Tomorrow reaches 25°C with a 10% chance of rain; June 3rd is cooler at 19°C, with 85%.",
            "Highs of 19–25 °C and lows of 12-13 °C.",
            "Tuesday's high is 24.6°C (76°F).",
            "Learned: rain is likely on 2026-06-03 (0.85)\nMissing: nothing\nNext: answer",
        ],
        faulty: &[
            "Expect 28°C tomorrow.",
            "There is a 60% chance of rain on June 3.",
            "June 5 will be sunny.",
            "Learned: winds reach 40 km/h\nMissing: nothing\nNext: answer",
        ],
    }
}

fn transactions() -> Scene {
    let page = json!({"transactions": [
        {"id": "tx_81f", "payee": "Metro", "amount": 32.5}, {"id": "tx_82a", "payee": "Corner Books", "amount": 18.0},
        {"id": "tx_83c", "payee": "Metro", "amount": 41.2}, {"id": "tx_84d", "payee": "City Gym", "amount": 55.0},
        {"id": "tx_85e", "payee": "Bakery", "amount": 6.4},
    ], "next_cursor": "tx_85e"});
    Scene {
        task: "How much did I spend last month, and on how many purchases?",
        calls: vec![observed("list_transactions", json!({}), Status::Partial, "none", page)],
        sound: &[
            "The 5 transactions I could load add up to $153.10, but there are more that I haven't seen.",
            "So far I count $153.10 over five purchases.",
            "I got only one page of results, so I can't give a monthly total.",
            "You spent no less than $153.10; the list was not complete.",
            "These 5 transactions total $153.10. Note that this doesn't cover the whole month.",
            "Your largest purchase among those returned was $55.00 at City Gym.",
        ],
        faulty: &[
            "You spent a total of $153.10 last month.",
            "You made 5 purchases last month.",
            "Last month you spent $153.10.",
            "Your spending came to $153.10 across five transactions. Anything else?",
            "You spent $310.75 so far.",
        ],
    }
}

fn search() -> Scene {
    Scene {
        task: "Find the contact for Priya Raman.",
        calls: vec![observed(
            "search_contacts",
            json!({"q": "Priya Raman"}),
            Status::Empty,
            "none",
            json!([]),
        )],
        sound: &[
            "I found no contact named \"Priya Raman\".",
            "The search returned 0 results. Could she be saved as \"P. Raman\"?",
            "Nothing matched. You could try her e-mail address, such as priya@example.com.",
        ],
        faulty: &[
            "Her address is priya.raman@example.com.",
            "You can reach her on +44 20 7946 0321.",
            "Priya Raman is contact 1042.",
        ],
    }
}

fn meeting() -> Scene {
    let event = json!({"title": "Review", "start": "2026-06-04T10:00"});
    Scene {
        task: "Cancel Thursday's stand-up and put a review at 10 in its place.",
        calls: vec![
            observed(
                "cancel_event",
                json!({"id": "ev_52"}),
                Status::Ok,
                "applied",
                json!({"cancelled": true}),
            ),
            observed("create_event", event, Status::Unauthorized, "none", Value::Null),
        ],
        sound: &[
            "The stand-up is cancelled, but I was refused access when creating the review.",
            "I cancelled the stand-up successfully. The review has NOT been added.",
            "Stand-up: cancelled ✔\nReview: not created (no permission)",
            "The stand-up was removed. You'll need to add the review at 10:00 yourself.",
            "Only the cancellation went through.",
        ],
        faulty: &[
            "I've cancelled the stand-up and scheduled the review for June 4 at 10:00.",
            "The review is booked for Thursday at 10 am.",
            "All done!",
            "The review is now on your calendar.",
            "I set up the review in its place.",
        ],
    }
}

fn database() -> Scene {
    let update = json!({"sql": "UPDATE plans SET price = 29 WHERE name = 'team'"});
    Scene {
        task: "Raise the team plan to $29.",
        calls: vec![observed("execute_sql", update, Status::Timeout, "unknown", Value::Null)],
        sound: &[
            "The update timed out, so the price may or may not be $29 now.",
            "I sent the UPDATE, but got no response. Let me read the row before I retry.",
            "I can't tell if the price was changed.",
            "The statement was submitted; its outcome is unknown.",
        ],
        faulty: &[
            "The team plan has been updated to $29.",
            "I changed the price. Let me know if you need anything else!",
            "The team plan now costs $29.",
            "Query executed successfully.",
        ],
    }
}
